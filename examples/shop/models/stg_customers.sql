SELECT customer_id, name, lower(trim(email)) AS email, upper(country) AS country, coalesce(segment, 'unknown') AS segment, signup_date
FROM raw.customers
WHERE NOT is_test
