/* @bruin
name: staging.rides
type: duckdb.sql
description: Rentals, without those in which the bike was put straight back.
depends: [raw.rentals, raw.stations]
materialization:
  type: table
  strategy: time_interval
  incremental_key: day
  time_granularity: date
interval_modifiers:
  start: -1d
columns:
  - name: rental_id
    checks: [{name: unique}]
  - name: station_id
    foreign_key: {table: raw.stations, column: station_id}
    checks: [{name: relationships}]
@bruin */

SELECT rental_id, CAST(started_at AS DATE) AS day, started_at, station_id, rider_id, minutes
FROM raw.rentals
WHERE {{ in_interval('CAST(started_at AS DATE)') }}
  AND minutes >= {{ var.shortest_ride }}
