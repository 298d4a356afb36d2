description: Three million US domestic flights of the first half of 2001, from the US Bureau of Transportation Statistics.
path: ../../node_modules/vega-datasets/data/flights-3m.parquet
timeseries: { event_time_column: date, partition_column: date, granularity: day }
columns:
  - { name: date, type: TIMESTAMP, description: "When the flight left, in local time." }
  - { name: delay, type: INTEGER, description: Minutes late on arrival. Negative when early. }
  - { name: distance, type: INTEGER, description: Miles. }
  - { name: origin, type: VARCHAR }
  - { name: destination, type: VARCHAR }
