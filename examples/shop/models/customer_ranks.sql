SELECT customer_id, lifetime_usd, rank() OVER (ORDER BY lifetime_usd DESC) AS revenue_rank,
       ntile(10) OVER (ORDER BY lifetime_usd DESC, customer_id) AS decile
FROM customer_360
WHERE orders > 0
