---
description: Each event with its session.
refresh: incremental
grain: partition
timeseries: {event_time_column: event_date, partition_column: event_date, granularity: day}
---
SELECT
    e.event_id,
    e.device_id,
    e.user_id,
    e.amplitude_id,
    e.event_ts,
    e.event_date,
    e.utm_campaign AS event_utm_campaign,
    e.event_name,
    e.platform,
    e.url,
    s.session_id,
    s.utm_campaign AS session_utm_campaign
FROM silver.events_parsed AS e
JOIN silver.sessions AS s
    ON s.device_id = e.device_id
    AND e.event_ts BETWEEN s.session_start AND s.session_end
    AND s.session_start_date BETWEEN e.event_date - INTERVAL '1 day' AND e.event_date + INTERVAL '1 day'
