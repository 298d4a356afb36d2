WITH monthly AS (
  SELECT CAST(date_trunc('month', order_date) AS DATE) AS order_month, category, product_id, product_name, sum(revenue_usd) AS revenue_usd
  FROM order_lines WHERE NOT is_cancelled GROUP BY ALL
)
SELECT *, row_number() OVER (PARTITION BY order_month, category ORDER BY revenue_usd DESC, product_id) AS place
FROM monthly
QUALIFY place <= 3
