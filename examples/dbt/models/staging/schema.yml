sources:
  - name: uploads
    config:
      meta:
        external_location: "raw/{name}.csv"
    tables:
      - name: rides
      - name: riders

models:
  - name: stg_rides
    description: The latest upload of each ride.
    config:
      event_time: started_at
    columns:
      - name: ride_id
        data_tests: [unique, not_null]
      - name: payment
        data_tests:
          - accepted_values:
              arguments:
                values: [card, pass, wallet]
      - name: station_id
        data_tests:
          - relationships:
              arguments:
                to: ref('stations')
                field: station_id
      - name: fare
        data_tests: [at_least]
