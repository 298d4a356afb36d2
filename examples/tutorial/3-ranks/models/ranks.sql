---
refresh: incremental
---
SELECT country, RANK() OVER (ORDER BY revenue DESC) AS place
FROM revenue
