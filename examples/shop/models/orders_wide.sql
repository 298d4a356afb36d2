WITH lines AS (
  SELECT order_id, sum(quantity) AS units, sum(revenue_usd) AS revenue_usd FROM order_lines GROUP BY order_id
), paid AS (
  SELECT order_id, sum(amount) AS paid_amount, max(paid_at) AS paid_at FROM stg_payments GROUP BY order_id
)
SELECT o.*, c.name AS customer_name, upper(c.country) AS country, m.tier AS tier_at_order,
       l.units, l.revenue_usd, coalesce(p.paid_amount, 0) AS paid_amount, p.paid_at
FROM stg_orders o
JOIN lines l ON l.order_id = o.order_id
LEFT JOIN paid p ON p.order_id = o.order_id
LEFT JOIN raw.customers c ON c.customer_id = o.customer_id
LEFT JOIN membership_history m
  ON m.customer_id = o.customer_id AND o.ordered_at >= m.valid_from AND o.ordered_at < coalesce(m.valid_to, TIMESTAMP '9999-12-31')
