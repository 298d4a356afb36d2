---
description: Names each device after the lowest user id within eight steps of it, where a step is a shared user.
---
WITH round_0 AS (
    SELECT device_id, user_id, MIN(user_id) OVER (PARTITION BY device_id) AS label FROM silver.device_user_edges
),
round_1 AS (SELECT * FROM ingot.functions.spread_labels(round_0)),
round_2 AS (SELECT * FROM ingot.functions.spread_labels(round_1)),
round_3 AS (SELECT * FROM ingot.functions.spread_labels(round_2)),
round_4 AS (SELECT * FROM ingot.functions.spread_labels(round_3)),
round_5 AS (SELECT * FROM ingot.functions.spread_labels(round_4)),
round_6 AS (SELECT * FROM ingot.functions.spread_labels(round_5)),
round_7 AS (SELECT * FROM ingot.functions.spread_labels(round_6)),
round_8 AS (SELECT * FROM ingot.functions.spread_labels(round_7))
SELECT DISTINCT
    device_id,
    'u:' || CAST(label AS VARCHAR) AS connected_components_amplitude_id,
    'u:' || CAST(label AS VARCHAR) AS connected_components_cluster_id
FROM round_8
