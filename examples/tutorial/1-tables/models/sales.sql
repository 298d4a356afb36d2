SELECT o.order_id, o.customer_id, o.order_date, o.amount, c.country
FROM orders AS o
JOIN raw.customers AS c ON c.customer_id = o.customer_id
