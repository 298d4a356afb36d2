---
refresh: incremental
grain: partition
timeseries: {partition_column: event_date, granularity: day}
---
SELECT
    event_id, device_id, user_id, event_date, utm_campaign,
    event_time AS event_ts,
    COALESCE('u:' || user_id, 'd:' || device_id) AS amplitude_id,
    payload ->> 'event_name' AS event_name,
    payload ->> 'platform' AS platform,
    payload ->> 'url' AS url
FROM bronze.raw_events
