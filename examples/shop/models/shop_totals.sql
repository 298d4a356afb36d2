SELECT count(*) AS orders, sum(revenue_usd) AS revenue_usd, max(ordered_at) AS last_order_at FROM orders_wide WHERE NOT is_cancelled
