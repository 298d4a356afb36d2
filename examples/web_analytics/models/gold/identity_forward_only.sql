---
description: Names each session after the last user who signed in during it.
refresh: incremental
grain: partition
timeseries: {event_time_column: session_start_date, partition_column: session_start_date, granularity: day}
---
SELECT
    s.session_id,
    s.session_start_date,
    'u:' || CAST(FIRST(e.user_id ORDER BY e.event_ts DESC, e.user_id) AS VARCHAR) AS forward_only_amplitude_id
FROM silver.sessions AS s
LEFT JOIN silver.events_parsed AS e
    ON e.device_id = s.device_id
    AND e.user_id IS NOT NULL
    AND e.event_ts BETWEEN s.session_start AND s.session_end
    AND e.event_date BETWEEN s.session_start_date - INTERVAL '1 day' AND s.session_start_date + INTERVAL '1 day'
GROUP BY s.session_id, s.session_start_date
