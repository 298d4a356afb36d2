description: Tracking events as they were delivered, some late and some twice. Times are ISO text.
path: data/events/*/*.parquet
mutation_profile: append_only
timeseries: { event_time_column: event_date, partition_column: event_date, granularity: day }
columns:
  - { name: event_id, type: BIGINT }
  - { name: device_id, type: INTEGER }
  - { name: user_id, type: INTEGER, description: NULL until someone signs in. }
  - { name: seconds_in_day, type: INTEGER }
  - { name: event_date, type: VARCHAR }
  - { name: event_time, type: VARCHAR }
  - { name: arrival_time, type: VARCHAR }
  - { name: utm_campaign, type: VARCHAR }
  - { name: payload, type: VARCHAR, description: "JSON with event_name, platform and url." }
