---
description: Departures from each state in each month.
refresh: incremental
grain: partition
timeseries: {event_time_column: month, partition_column: month, granularity: month}
---
SELECT
    CAST(date_trunc('month', d.flight_date) AS DATE) AS month,
    a.state,
    COUNT(DISTINCT d.origin) AS airports,
    CAST(SUM(d.flights) AS BIGINT) AS flights,
    CAST(SUM(d.miles) AS BIGINT) AS miles,
    SUM(d.late_flights) / SUM(d.flights) AS late_share
FROM staging.airport_days AS d
LEFT JOIN sources.airports AS a ON a.iata = d.origin
GROUP BY ALL
