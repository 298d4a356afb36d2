/* @bruin
name: mart.busiest_stations
type: duckdb.sql
tags: [reporting]
depends: [mart.daily_rides, mart.station_history]
materialization:
  type: view
@bruin */

SELECT s.name, sum(d.rides) AS rides
FROM mart.daily_rides d
JOIN mart.station_history s ON s.station_id = d.station_id AND s._is_current
GROUP BY s.name
ORDER BY rides DESC, s.name
