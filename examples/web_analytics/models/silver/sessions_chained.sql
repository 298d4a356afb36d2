---
description: Sessions that run to the end of the day after their start. Each day reads the one before, so days are built oldest first.
refresh: incremental
grain: partition
timeseries: {event_time_column: session_start_date, partition_column: session_start_date, granularity: day}
---
-- An event can belong to a session that started on its own day or on the day before.
WITH candidates AS (
    SELECT device_id, event_ts, platform, utm_campaign, event_date AS session_start_date FROM silver.events_parsed
    UNION ALL
    SELECT device_id, event_ts, platform, utm_campaign, event_date - 1 FROM silver.events_parsed
),
uncovered AS (
    SELECT *
    FROM candidates AS e
    WHERE NOT EXISTS (
        SELECT 1
        FROM silver.sessions_chained AS earlier
        WHERE earlier.device_id = e.device_id
            AND earlier.session_start_date = e.session_start_date - 1
            AND e.event_ts BETWEEN earlier.session_start AND earlier.session_end
    )
),
preceded AS (
    SELECT
        *,
        MAX(event_ts) OVER (
            PARTITION BY device_id, session_start_date ORDER BY event_ts
            RANGE BETWEEN INTERVAL '30 minutes' PRECEDING AND INTERVAL '1 microsecond' PRECEDING
        ) AS previous_ts,
        MAX(event_ts) OVER (
            PARTITION BY device_id, session_start_date, platform ORDER BY event_ts
            RANGE BETWEEN INTERVAL '30 minutes' PRECEDING AND INTERVAL '1 microsecond' PRECEDING
        ) AS previous_ts_on_platform
    FROM uncovered
),
rooted AS (
    SELECT
        *,
        MAX(CASE WHEN previous_ts_on_platform IS NULL OR previous_ts_on_platform < previous_ts THEN event_ts END) OVER (
            PARTITION BY device_id, session_start_date ORDER BY event_ts
        ) AS session_start_ts
    FROM preceded
),
aggregated AS (
    SELECT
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
    FROM rooted
    WHERE CAST(session_start_ts AS DATE) = session_start_date
    GROUP BY device_id, session_start_ts, session_start_date
)
SELECT CAST(device_id AS VARCHAR) || '-' || CAST(session_start_ts AS VARCHAR) AS session_id, *
FROM aggregated
