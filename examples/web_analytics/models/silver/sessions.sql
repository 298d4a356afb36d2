---
description: One row per session, on the day that it started.
refresh: incremental
grain: partition
timeseries: {event_time_column: session_start_date, partition_column: session_start_date, granularity: day}
columns:
  session_id: {tests: [not_null, unique]}
---
WITH sessionized AS (
    SELECT *, CAST(session_start_ts AS DATE) AS session_start_date
    FROM ingot.functions.sessionize(
        source => silver.events_parsed,
        partition_col => device_id,
        ts_col => event_ts,
        platform_col => platform
    )
)
SELECT
    CAST(device_id AS VARCHAR) || '-' || CAST(session_start_ts AS VARCHAR) AS session_id,
    device_id,
    session_start_ts,
    session_start_date,
    MIN(event_ts) AS session_start,
    MAX(event_ts) AS session_end,
    COUNT(*) AS event_count,
    MIN(platform) AS platform,
    FIRST(utm_campaign ORDER BY event_ts, utm_campaign) FILTER (
        WHERE utm_campaign IS NOT NULL AND event_ts <= session_start_ts + INTERVAL '5 minutes'
    ) AS utm_campaign
FROM sessionized
WHERE event_date BETWEEN session_start_date AND session_start_date + INTERVAL '1 day'
GROUP BY device_id, session_start_ts, session_start_date
HAVING MAX(event_ts) < MIN(event_ts) + INTERVAL '2 days'
