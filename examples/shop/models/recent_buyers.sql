SELECT customer_id, count(*) AS orders_90d, sum(revenue_usd) AS revenue_90d
FROM orders_wide
WHERE order_date > (SELECT max(order_date) FROM stg_orders) - 90 AND NOT is_cancelled AND customer_id IS NOT NULL
GROUP BY customer_id
