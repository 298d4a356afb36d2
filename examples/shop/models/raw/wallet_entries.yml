name: raw.wallet_entries
timeseries: { partition_column: posted_date, granularity: day }
