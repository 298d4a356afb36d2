---
refresh: incremental
grain: partition
timeseries: {partition_column: order_date, granularity: day}
assume:
  determines: {order_id: order_date}
---
SELECT order_id, customer_id, order_date, amount, amount >= 100 AS is_large
FROM raw.orders
WHERE order_date BETWEEN arrived_on - INTERVAL '3 days' AND arrived_on
QUALIFY ROW_NUMBER() OVER (PARTITION BY order_id ORDER BY arrived_on) = 1
