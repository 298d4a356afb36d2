SELECT order_id, customer_id, order_date, amount
FROM raw.orders
QUALIFY ROW_NUMBER() OVER (PARTITION BY order_id ORDER BY arrived_on) = 1
