---
description: Names each device after the user who has used it most.
---
SELECT device_id, 'u:' || CAST(user_id AS VARCHAR) AS backward_fill_amplitude_id
FROM silver.device_user_edges
QUALIFY ROW_NUMBER() OVER (PARTITION BY device_id ORDER BY event_count DESC, first_seen, user_id) = 1
