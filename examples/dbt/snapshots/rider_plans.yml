snapshots:
  - name: rider_plans
    relation: ref('stg_riders')
    config:
      schema: history
      unique_key: rider_id
      strategy: timestamp
      updated_at: updated_at
