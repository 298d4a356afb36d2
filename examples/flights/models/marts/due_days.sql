---
description: Flights by the day on which they had to leave in order to arrive on time.
refresh: incremental
grain: partition
timeseries: {event_time_column: due_date, partition_column: due_date, granularity: day}
---
WITH flights AS (
    SELECT origin, delay, date AS departed_at, date - to_minutes(delay) AS due_at FROM sources.flights
)
SELECT
    CAST(due_at AS DATE) AS due_date,
    origin,
    COUNT(*) AS flights,
    COUNT(*) FILTER (WHERE CAST(departed_at AS DATE) > CAST(due_at AS DATE)) AS left_on_a_later_day,
    MAX(delay) AS worst_delay
FROM flights
-- Without this bound a flight of any day could be due on any other, and ingot would refuse the model.
WHERE departed_at BETWEEN due_at - INTERVAL '1 day' AND due_at + INTERVAL '2 days'
GROUP BY ALL
