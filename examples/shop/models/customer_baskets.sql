SELECT customer_id, median(revenue_usd) AS median_line_usd, count(DISTINCT product_id) AS products, count(DISTINCT category) AS categories
FROM order_lines
WHERE NOT is_cancelled AND customer_id IS NOT NULL
GROUP BY customer_id
