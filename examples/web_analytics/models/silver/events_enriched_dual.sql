---
description: Each event with its session under both definitions.
refresh: incremental
grain: partition
timeseries: {event_time_column: event_date, partition_column: event_date, granularity: day}
---
SELECT
    e.* RENAME (utm_campaign AS event_utm_campaign),
    s.session_id,
    s.utm_campaign AS session_utm_campaign,
    c.session_id AS session_id_chained,
    c.utm_campaign AS session_utm_campaign_chained
FROM silver.events_parsed AS e
JOIN silver.sessions AS s
    ON s.device_id = e.device_id
    AND e.event_ts BETWEEN s.session_start AND s.session_end
    AND s.session_start_date BETWEEN e.event_date - INTERVAL '1 day' AND e.event_date + INTERVAL '1 day'
JOIN silver.sessions_chained AS c
    ON c.device_id = e.device_id
    AND e.event_ts BETWEEN c.session_start AND c.session_end
    AND c.session_start_date BETWEEN e.event_date - INTERVAL '1 day' AND e.event_date + INTERVAL '1 day'
