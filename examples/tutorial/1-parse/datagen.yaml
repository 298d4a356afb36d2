seed: 42

datasets:
  - name: events
    output: data
    num_rows: 4200
    partition: { column: event_date, start: "2026-04-01", days: 21 }
    columns:
      - { name: event_id, generator: { type: sequential_id } }
      - { name: device_id, generator: { type: uniform_int, min: 1, max: 20 } }
      - { name: user_id, generator: { type: optional, prob: 0.75, inner: { type: uniform_int, min: 1, max: 15 } } }
      - name: event_time
        generator:
          { type: timestamp_offset, base: event_date, offset_seconds: { type: uniform_int, min: 0, max: 86400 } }
      - name: arrival_time
        generator:
          type: timestamp_offset
          base: event_time
          offset_seconds: { type: weighted_choice, values: { "0": 80, "3600": 10, "86400": 5, "259200": 5 } }
      - {
          name: utm_campaign,
          generator: { type: optional, prob: 0.35, inner: { type: one_of, values: [newsletter, referral] } },
        }
      - name: payload
        generator:
          type: json_object
          fields:
            event_name: { type: weighted_choice, values: { page_view: 60, click: 35, purchase: 5 } }
            platform: { type: weighted_choice, values: { web: 80, ios: 20 } }
            url: { type: one_of, values: [/home, /product, /cart] }
    redelivery:
      fraction: 0.02
      arrival_column: arrival_time
      delay_seconds: { type: uniform_int, min: 3600, max: 172800 }
