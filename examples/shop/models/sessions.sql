WITH flagged AS (
  SELECT *, CASE WHEN event_at - lag(event_at) OVER (PARTITION BY customer_id ORDER BY event_at, event_id) <= INTERVAL 30 MINUTE
                 THEN 0 ELSE 1 END AS is_start
  FROM stg_events
  WHERE customer_id IS NOT NULL
), numbered AS (
  SELECT *, sum(is_start) OVER (PARTITION BY customer_id ORDER BY event_at, event_id) AS session_no FROM flagged
)
SELECT customer_id, session_no, min(event_date) AS session_date, min(event_at) AS started_at, max(event_at) AS ended_at,
       count(*) AS events, bool_or(event_type = 'checkout') AS converted
FROM numbered
GROUP BY customer_id, session_no
