---
description: Departures from each airport on each day.
refresh: incremental
grain: partition
timeseries: {event_time_column: flight_date, partition_column: flight_date, granularity: day}
---
SELECT
    CAST(date AS DATE) AS flight_date,
    origin,
    COUNT(*) AS flights,
    COUNT(*) FILTER (WHERE delay >= 15) AS late_flights,
    CAST(SUM(delay) AS BIGINT) AS delay_minutes,
    CAST(SUM(distance) AS BIGINT) AS miles
FROM sources.flights
GROUP BY ALL
