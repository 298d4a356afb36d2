CREATE SCHEMA IF NOT EXISTS raw;

CREATE OR REPLACE TABLE raw.customers AS
SELECT id AS customer_id, ['de', 'fr', 'gb', 'no', 'us'][1 + id % 5] AS country, TIMESTAMP '2026-04-22' AS synced_at
FROM range(1, 50001) AS ids(id);

-- 20,000 orders a day for 21 days. One in fifty is delivered twice.
CREATE OR REPLACE TABLE raw.orders AS
SELECT
    id AS order_id,
    1 + id * 7919 % 50000 AS customer_id,
    DATE '2026-04-01' + ((id - 1) // 20000)::INTEGER AS order_date,
    (5 + id * 31 % 97)::DECIMAL(10, 2) AS amount,
    order_date + delivery::INTEGER AS arrived_on
FROM range(1, 420001) AS ids(id), range(2) AS deliveries(delivery)
WHERE delivery = 0 OR id % 50 = 0
ORDER BY id, delivery;
