-- Adds session_start_ts to each row.
--
-- A session starts after a gap of more than 30 minutes or a change of platform. One that starts before 00:30 ends
-- at the next midnight, and any other at the midnight after that, so none lasts longer than 47.5 hours.
-- The two frames say exactly that, and ingot adds them up to a lookback of two days.
ingot.define sessionize(
    source: TableExpr,
    partition_col: Expr<Integer>,
    ts_col: Expr<Timestamp>,
    platform_col: Expr<Text>
) -> TableExpr AS (
    WITH preceded AS (
        -- MAX and not LAG, so that the order of events with one timestamp does not matter.
        SELECT
            *,
            MAX(ts_col) OVER (
                PARTITION BY partition_col ORDER BY ts_col
                RANGE BETWEEN INTERVAL '30 minutes' PRECEDING AND INTERVAL '1 microsecond' PRECEDING
            ) AS _previous_ts,
            MAX(ts_col) OVER (
                PARTITION BY partition_col, platform_col ORDER BY ts_col
                RANGE BETWEEN INTERVAL '30 minutes' PRECEDING AND INTERVAL '1 microsecond' PRECEDING
            ) AS _previous_ts_on_platform
        FROM source
    ),
    rooted AS (
        SELECT
            *,
            MAX(CASE WHEN _previous_ts_on_platform IS NULL OR _previous_ts_on_platform < _previous_ts THEN ts_col END) OVER (
                PARTITION BY partition_col ORDER BY ts_col
                RANGE BETWEEN INTERVAL '47 hours 30 minutes' PRECEDING AND CURRENT ROW
            ) AS _root_ts,
            MIN(ts_col) OVER (PARTITION BY partition_col, CAST(ts_col AS DATE)) AS _first_ts_of_day
        FROM preceded
    )
    SELECT
        *,
        CASE
            WHEN ts_col < date_trunc('day', _root_ts - INTERVAL '30 minutes') + INTERVAL '2 days' THEN _root_ts
            ELSE _first_ts_of_day
        END AS session_start_ts
    FROM rooted
)
