SELECT payment_id, order_id, paid_date, paid_at, method, amount
FROM raw.payments
QUALIFY row_number() OVER (PARTITION BY charge_ref ORDER BY paid_at DESC, payment_id DESC) = 1
