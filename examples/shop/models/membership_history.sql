WITH versions AS (
  SELECT customer_id, op, tier, changed_at AS valid_from,
         lead(changed_at) OVER (PARTITION BY customer_id ORDER BY changed_at, lsn) AS valid_to
  FROM raw.membership_cdc
)
SELECT customer_id, tier, valid_from, valid_to, valid_to IS NULL AS is_current FROM versions WHERE op <> 'delete'
