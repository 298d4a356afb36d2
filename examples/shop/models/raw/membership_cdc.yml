name: raw.membership_cdc
timeseries: { partition_column: changed_date, granularity: day }
append_only: true
