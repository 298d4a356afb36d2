---
description: The feed, with its dates and times typed.
materialization: table
timeseries: {event_time_column: event_date, partition_column: event_date, granularity: day}
---
SELECT
    event_id,
    device_id,
    user_id,
    CAST(event_date AS DATE) AS event_date,
    CAST(event_time AS TIMESTAMP) AS event_time,
    CAST(arrival_time AS TIMESTAMP) AS arrival_time,
    utm_campaign,
    payload
FROM sources.raw.events
