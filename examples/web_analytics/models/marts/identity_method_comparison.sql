---
description: For each pair of methods, how often they agree on whose an event is.
---
WITH pairs AS (
    SELECT
        'forward_only' AS left_method, 'backward_fill' AS right_method,
        forward_only_amplitude_id AS left_id, backward_fill_amplitude_id AS right_id
    FROM gold.eventstream_with_identity
    UNION ALL
    SELECT 'forward_only', 'connected_components', forward_only_amplitude_id, connected_components_amplitude_id
    FROM gold.eventstream_with_identity
    UNION ALL
    SELECT 'backward_fill', 'connected_components', backward_fill_amplitude_id, connected_components_amplitude_id
    FROM gold.eventstream_with_identity
)
SELECT
    left_method,
    right_method,
    COUNT(*) AS total_events,
    COUNT(*) FILTER (WHERE left_id LIKE 'u:%' AND right_id = left_id) AS same_user,
    COUNT(*) FILTER (WHERE left_id LIKE 'd:%' AND right_id LIKE 'd:%') AS both_device,
    COUNT(*) FILTER (WHERE left_id LIKE 'u:%' AND right_id LIKE 'u:%' AND right_id <> left_id) AS different_users,
    COUNT(*) FILTER (WHERE left_id LIKE 'u:%' AND right_id LIKE 'd:%') AS left_only,
    COUNT(*) FILTER (WHERE left_id LIKE 'd:%' AND right_id LIKE 'u:%') AS right_only
FROM pairs
GROUP BY left_method, right_method
