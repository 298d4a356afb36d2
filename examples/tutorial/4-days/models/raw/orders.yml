name: raw.orders
timeseries: { partition_column: order_date, granularity: day }
