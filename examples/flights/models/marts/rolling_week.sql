---
description: Each airport over the seven days that end on each day.
refresh: incremental
grain: partition
timeseries: {event_time_column: flight_date, partition_column: flight_date, granularity: day}
---
SELECT
    flight_date,
    origin,
    CAST(SUM(flights) OVER week AS BIGINT) AS flights,
    SUM(late_flights) OVER week / SUM(flights) OVER week AS late_share,
    SUM(delay_minutes) OVER week / SUM(flights) OVER week AS mean_delay
FROM staging.airport_days
WINDOW week AS (PARTITION BY origin ORDER BY flight_date RANGE BETWEEN INTERVAL '6 days' PRECEDING AND CURRENT ROW)
