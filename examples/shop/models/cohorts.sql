WITH firsts AS (
  SELECT customer_id, CAST(date_trunc('month', min(order_date)) AS DATE) AS cohort_month FROM stg_orders WHERE NOT is_cancelled GROUP BY 1
)
SELECT f.cohort_month, date_diff('month', f.cohort_month, o.order_date) AS months_since, count(DISTINCT o.customer_id) AS customers, count(*) AS orders
FROM stg_orders o
JOIN firsts f ON f.customer_id = o.customer_id
WHERE NOT o.is_cancelled
GROUP BY 1, 2
