seed: 42

datasets:
  - name: users
    output: data/users
    num_rows: 50000
    columns:
      - { name: user_id, generator: { type: sequential_id } }
      - { name: signup_date, generator: { type: date, start: "2025-06-01", end: "2025-12-20" } }

  - name: devices
    output: data/devices
    num_rows: 150000
    columns:
      - { name: device_id, generator: { type: sequential_id } }
      - { name: device_type, generator: { type: weighted_choice, values: { mobile: 55, desktop: 35, tablet: 10 } } }
      - { name: first_seen_date, generator: { type: date, start: "2025-06-01", end: "2026-03-19" } }

  - name: events
    output: data/events
    num_rows: 1000000
    partition: { column: event_date, start: "2026-03-19", days: 60 }
    linked_pools:
      - name: visitors
        pool_size: 100000
        seed: 1337
        shapes:
          # A device whose user never signs in.
          - weight: 25
            fields:
              device_id: &device { type: foreign_key, dataset: devices }
              user_id: { type: constant, value: null }
          - weight: 60
            fields: &signed_in
              device_id: *device
              user_id: { type: foreign_key, dataset: users }
          # Three users who share a device.
          - { weight: 10, emit: 3, sticky: [device_id], fields: *signed_in }
          # One user with three devices.
          - { weight: 5, emit: 3, sticky: [user_id], fields: *signed_in }
    columns:
      - { name: event_id, generator: { type: sequential_id } }
      - { name: device_id, generator: { type: linked_choice, pool: visitors, field: device_id } }
      - { name: user_id, generator: { type: linked_choice, pool: visitors, field: user_id } }
      - { name: seconds_in_day, generator: { type: uniform_int, min: 0, max: 86399 } }
      - name: event_time
        generator:
          type: timestamp_offset
          base: event_date
          offset_seconds: { type: uniform_int, min: 0, max: 86400 }
      # On time, or late by an hour, a day or three days.
      - name: arrival_time
        generator:
          type: timestamp_offset
          base: event_time
          offset_seconds: { type: weighted_choice, values: { "0": 80, "3600": 10, "86400": 5, "259200": 5 } }
      - name: utm_campaign
        generator:
          type: optional
          prob: 0.35
          inner: { type: one_of, values: [spring_sale, newsletter, referral, retargeting] }
      - name: payload
        generator:
          type: json_object
          fields:
            event_name:
              { type: weighted_choice, values: { page_view: 50, click: 30, scroll: 10, purchase: 5, error: 5 } }
            platform: { type: weighted_choice, values: { web: 55, ios: 25, android: 20 } }
            url: { type: weighted_choice, values: { /home: 40, /product: 30, /cart: 15, /checkout: 10, /account: 5 } }
    # One event in fifty is delivered again, 1 to 48 hours later.
    redelivery:
      fraction: 0.02
      arrival_column: arrival_time
      delay_seconds: { type: uniform_int, min: 3600, max: 172800 }
