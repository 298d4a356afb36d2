/* @bruin
name: mart.daily_rides
type: duckdb.sql
tags: [reporting]
depends: [staging.rides]
materialization:
  type: table
  strategy: delete+insert
  incremental_key: day
interval_modifiers:
  start: -1d
columns:
  - name: rides
    checks: [{name: positive}]
custom_checks:
  - name: every ride of the interval is counted
    value: 0
    query: |
      SELECT (SELECT count(*) FROM staging.rides WHERE {{ in_interval('day') }})
           - (SELECT coalesce(sum(rides), 0) FROM {{ this }} WHERE {{ in_interval('day') }})
@bruin */

SELECT day, station_id, count(*) AS rides, sum(minutes) AS minutes
FROM staging.rides
WHERE {{ in_interval('day') }}
GROUP BY day, station_id
