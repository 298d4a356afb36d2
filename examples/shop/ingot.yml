name: shop
default_materialization: table

targets:
  dev: { type: duckdb, database: dev.duckdb, schema: main }
