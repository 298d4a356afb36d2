SELECT order_id, customer_id, order_date, ordered_at, status, status = 'cancelled' AS is_cancelled, channel, currency, shipping_fee
FROM raw.orders
