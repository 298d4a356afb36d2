targets:
  dev: { type: duckdb, database: library.duckdb, schema: main }
