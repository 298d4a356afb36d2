SELECT order_date, category, count(DISTINCT order_id) AS orders, sum(quantity) AS units, sum(revenue_usd) AS revenue_usd
FROM order_lines
WHERE NOT is_cancelled
GROUP BY order_date, category
