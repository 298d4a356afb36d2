SELECT o.order_id, o.customer_id, o.order_date, o.status
FROM stg_orders o
LEFT JOIN stg_payments p ON p.order_id = o.order_id
WHERE p.order_id IS NULL AND NOT o.is_cancelled
