SELECT country, COUNT(*) AS orders, SUM(amount) AS revenue
FROM sales
GROUP BY country
