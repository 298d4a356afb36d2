name: raw.payments
timeseries: { partition_column: paid_date, granularity: day }
