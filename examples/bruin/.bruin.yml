default_environment: default
environments:
  default:
    connections:
      duckdb:
        - name: local
          path: bikes.duckdb
