WITH bought AS (
  SELECT customer_id, count(*) AS orders, sum(revenue_usd) AS lifetime_usd, min(order_date) AS first_order, max(order_date) AS last_order
  FROM orders_wide WHERE NOT is_cancelled GROUP BY customer_id
), browsed AS (
  SELECT customer_id, count(*) AS sessions, max(ended_at) AS last_seen FROM sessions GROUP BY customer_id
), wallet AS (
  SELECT customer_id, sum(amount) AS wallet_balance FROM raw.wallet_entries GROUP BY customer_id
)
SELECT c.*, m.tier, coalesce(b.orders, 0) AS orders, coalesce(b.lifetime_usd, 0) AS lifetime_usd, b.first_order, b.last_order,
       k.median_line_usd, coalesce(s.sessions, 0) AS sessions, s.last_seen, w.wallet_balance
FROM stg_customers c
LEFT JOIN membership_current m ON m.customer_id = c.customer_id
LEFT JOIN bought b ON b.customer_id = c.customer_id
LEFT JOIN customer_baskets k ON k.customer_id = c.customer_id
LEFT JOIN browsed s ON s.customer_id = c.customer_id
LEFT JOIN wallet w ON w.customer_id = c.customer_id
