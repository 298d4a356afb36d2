SELECT entry_id, customer_id, posted_date, amount,
       sum(amount) OVER (PARTITION BY customer_id ORDER BY posted_at, entry_id ROWS UNBOUNDED PRECEDING) AS balance
FROM raw.wallet_entries
