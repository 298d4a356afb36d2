---
refresh: incremental
grain: partition
timeseries: {partition_column: order_date, granularity: day}
---
SELECT order_id, customer_id, order_date, amount, amount >= 100 AS is_large
FROM raw.orders
QUALIFY ROW_NUMBER() OVER (PARTITION BY order_id ORDER BY arrived_on) = 1
