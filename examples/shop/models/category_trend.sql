SELECT order_date, category, revenue_usd,
       sum(revenue_usd) OVER (PARTITION BY category ORDER BY order_date RANGE BETWEEN INTERVAL 6 DAY PRECEDING AND CURRENT ROW) AS revenue_7d
FROM daily_category_revenue
