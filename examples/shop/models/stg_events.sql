SELECT event_id, customer_id, event_date, event_at, event_type, page
FROM raw.events
QUALIFY row_number() OVER (PARTITION BY event_id ORDER BY received_at) = 1
