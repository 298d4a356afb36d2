---
description: Each event with its identity by every method. A new sign-in can rename old events, so a change in either view recomputes every day.
refresh: incremental
grain: partition
timeseries: {event_time_column: event_date, partition_column: event_date, granularity: day}
---
WITH events AS (
    SELECT *, 'd:' || CAST(device_id AS VARCHAR) AS anonymous_id FROM silver.events_parsed
)
SELECT
    e.event_id,
    e.device_id,
    e.user_id AS event_user_id,
    e.amplitude_id,
    e.event_ts,
    e.event_date,
    e.event_name,
    e.platform,
    e.url,
    s.session_id,
    COALESCE(f.forward_only_amplitude_id, e.anonymous_id) AS forward_only_amplitude_id,
    COALESCE(b.backward_fill_amplitude_id, e.anonymous_id) AS backward_fill_amplitude_id,
    COALESCE(c.connected_components_amplitude_id, e.anonymous_id) AS connected_components_amplitude_id,
    COALESCE(c.connected_components_cluster_id, e.anonymous_id) AS connected_components_cluster_id
FROM events AS e
JOIN silver.sessions AS s
    ON s.device_id = e.device_id
    AND e.event_ts BETWEEN s.session_start AND s.session_end
    AND s.session_start_date BETWEEN e.event_date - INTERVAL '1 day' AND e.event_date + INTERVAL '1 day'
LEFT JOIN gold.identity_forward_only AS f
    ON f.session_id = s.session_id
    AND f.session_start_date = s.session_start_date
LEFT JOIN gold.identity_backward_fill AS b ON b.device_id = e.device_id
LEFT JOIN gold.identity_connected_components AS c ON c.device_id = e.device_id
