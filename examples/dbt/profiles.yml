bikes:
  target: dev
  outputs:
    dev:
      type: duckdb
      path: "{{ env_var('BIKES_DATABASE', 'bikes.duckdb') }}"
      threads: 4
