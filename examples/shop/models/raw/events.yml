name: raw.events
timeseries: { partition_column: event_date, granularity: day }
append_only: true
