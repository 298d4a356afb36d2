---
description: Distinct visitors and identified events per day, by each way of telling who a visitor is.
---
SELECT
    event_date,
    COUNT(*) AS total_events,
    COUNT(DISTINCT amplitude_id) AS dau_raw,
    COUNT(DISTINCT forward_only_amplitude_id) AS dau_forward_only,
    COUNT(DISTINCT backward_fill_amplitude_id) AS dau_backward_fill,
    COUNT(DISTINCT connected_components_amplitude_id) AS dau_connected_components,
    COUNT(*) FILTER (WHERE amplitude_id LIKE 'u:%') AS identified_events_raw,
    COUNT(*) FILTER (WHERE forward_only_amplitude_id LIKE 'u:%') AS identified_events_forward_only,
    COUNT(*) FILTER (WHERE backward_fill_amplitude_id LIKE 'u:%') AS identified_events_backward_fill,
    COUNT(*) FILTER (WHERE connected_components_amplitude_id LIKE 'u:%') AS identified_events_connected_components
FROM gold.eventstream_with_identity
GROUP BY event_date
