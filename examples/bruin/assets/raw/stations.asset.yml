name: raw.stations
type: duckdb.seed
parameters:
  path: stations.csv
