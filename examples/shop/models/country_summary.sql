SELECT country, segment, count(*) AS customers, count(*) FILTER (WHERE orders > 1) AS repeat_buyers, sum(lifetime_usd) AS lifetime_usd
FROM customer_360
GROUP BY country, segment
