name: web_analytics
paths: [models]

targets:
  dev: { type: duckdb, database: dev.duckdb, schema: main }
  cluster: { type: spark, host: 127.0.0.1, port: 10000, schema: web_analytics }
  lake: { type: delta, path: lake, schema: main }
