SELECT event_date, count(*) AS events, count(DISTINCT customer_id) AS visitors, count(*) FILTER (WHERE event_type = 'checkout') AS checkouts
FROM stg_events
GROUP BY event_date
