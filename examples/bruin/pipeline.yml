name: bikes
schedule: daily
start_date: "2026-03-01"

default_connections:
  duckdb: local

variables:
  shortest_ride:
    type: integer
    minimum: 0
    default: 2
