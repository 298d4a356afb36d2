name: tutorial

targets:
  dev: { type: duckdb, database: dev.duckdb }
