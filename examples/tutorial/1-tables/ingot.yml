name: tutorial
default_materialization: table

targets:
  dev: { type: duckdb, database: dev.duckdb }
