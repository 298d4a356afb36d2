description: Tracking events as they were delivered, some late and some twice. Times are ISO text.
path: data/*/*.parquet
