SELECT i.order_id, i.line_no, o.order_date, o.customer_id, o.is_cancelled, c.country, c.segment,
       i.product_id, p.product_name, p.brand, coalesce(k.category, 'Uncategorised') AS category, k.department,
       i.quantity, i.unit_price, CAST(i.quantity * i.unit_price * r.usd_rate AS DECIMAL(14, 2)) AS revenue_usd
FROM raw.order_items i
JOIN stg_orders o ON o.order_id = i.order_id
JOIN order_rates r ON r.order_id = o.order_id
JOIN raw.products p ON p.product_id = i.product_id
LEFT JOIN raw.categories k ON k.category_id = p.category_id
LEFT JOIN stg_customers c ON c.customer_id = o.customer_id
