-- One round of label propagation over (device_id, user_id, label) rows:
-- each device takes the lowest label among the devices that share a user with it.
ingot.define spread_labels(edges: TableExpr) -> TableExpr AS (
    SELECT device_id, user_id, MIN(user_label) OVER (PARTITION BY device_id) AS label
    FROM (SELECT device_id, user_id, MIN(label) OVER (PARTITION BY user_id) AS user_label FROM edges) AS by_user
)
