name: raw.fx_rates
timeseries: { partition_column: rate_date, granularity: day }
