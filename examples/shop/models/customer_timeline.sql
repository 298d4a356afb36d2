SELECT customer_id, order_date AS activity_date, 'order' AS activity, order_id AS reference FROM stg_orders WHERE customer_id IS NOT NULL
UNION ALL
SELECT customer_id, posted_date, 'wallet', entry_id FROM raw.wallet_entries
UNION ALL
SELECT customer_id, changed_date, 'membership ' || op, lsn FROM raw.membership_cdc
