WITH ranked AS (
  SELECT *, row_number() OVER (PARTITION BY customer_id ORDER BY changed_at DESC, lsn DESC) AS rn FROM raw.membership_cdc
)
SELECT customer_id, tier, changed_at AS tier_since FROM ranked WHERE rn = 1 AND op <> 'delete'
