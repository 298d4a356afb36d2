---
description: Who has signed in on which device, over all time. Each day is folded into the totals.
refresh: incremental
grain: key
---
SELECT
    device_id,
    user_id,
    COUNT(*) AS event_count,
    MIN(event_ts) AS first_seen,
    MAX(event_ts) AS last_seen
FROM silver.events_parsed
WHERE user_id IS NOT NULL
GROUP BY device_id, user_id
