name: bikes
profile: bikes
version: "1.0.0"

vars:
  # The feeds in raw/ hold three days of uploads. Models see those up to this day.
  as_of: "2026-03-01"

models:
  bikes:
    staging:
      +schema: staging
      +tags: [staging]
    marts:
      +materialized: table

seeds:
  bikes:
    stations:
      +column_types: { code: varchar }
