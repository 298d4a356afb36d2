---
description: One row per event that arrived within three days, with its payload parsed.
refresh: incremental
grain: partition
timeseries: {event_time_column: event_ts, partition_column: event_date, granularity: day}
# A repeat has the date of its original. That lets each day be deduplicated on its own.
assume:
  determines: {event_id: event_date}
columns:
  event_id: {tests: [not_null, unique]}
---
SELECT
    event_id,
    device_id,
    user_id,
    COALESCE('u:' || CAST(user_id AS VARCHAR), 'd:' || CAST(device_id AS VARCHAR)) AS amplitude_id,
    event_time AS event_ts,
    event_date,
    utm_campaign,
    ingot.functions.parse_event_payload(payload).*
FROM bronze.raw_events
WHERE event_date BETWEEN CAST(arrival_time AS DATE) - INTERVAL '3 days' AND CAST(arrival_time AS DATE)
QUALIFY ROW_NUMBER() OVER (PARTITION BY event_id ORDER BY arrival_time) = 1
