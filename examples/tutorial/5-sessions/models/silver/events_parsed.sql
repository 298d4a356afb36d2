---
refresh: incremental
grain: partition
timeseries: {partition_column: event_date, granularity: day}
assume:
  determines: {event_id: event_date}
---
SELECT
    event_id, device_id, user_id, event_date, utm_campaign,
    event_time AS event_ts,
    COALESCE('u:' || user_id, 'd:' || device_id) AS amplitude_id,
    payload ->> 'event_name' AS event_name,
    payload ->> 'platform' AS platform,
    payload ->> 'url' AS url
FROM bronze.raw_events
WHERE event_date BETWEEN CAST(arrival_time AS DATE) - INTERVAL '3 days' AND CAST(arrival_time AS DATE)
QUALIFY ROW_NUMBER() OVER (PARTITION BY event_id ORDER BY arrival_time) = 1
