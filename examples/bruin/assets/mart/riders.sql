/* @bruin
name: mart.riders
type: duckdb.sql
depends: [staging.rides]
materialization:
  type: table
  strategy: merge
interval_modifiers:
  start: -1d
columns:
  - name: rider_id
    primary_key: true
  - name: first_ride
    merge_sql: least(target.first_ride, source.first_ride)
  - name: last_ride
    merge_sql: greatest(target.last_ride, source.last_ride)
@bruin */

SELECT rider_id, min(started_at) AS first_ride, max(started_at) AS last_ride
FROM staging.rides
WHERE {{ in_interval('day') }}
GROUP BY rider_id
