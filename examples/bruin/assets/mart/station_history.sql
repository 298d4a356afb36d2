/* @bruin
name: mart.station_history
type: duckdb.sql
depends: [raw.stations]
materialization:
  type: table
  strategy: scd2_by_column
columns:
  - name: station_id
    primary_key: true
  - name: name
  - name: docks
    checks: [{name: min, value: 1}]
@bruin */

SELECT station_id, name, docks FROM raw.stations
