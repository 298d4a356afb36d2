SELECT o.order_id, o.order_date, o.currency, coalesce(fx.usd_rate, 1) AS usd_rate
FROM stg_orders o
ASOF LEFT JOIN raw.fx_rates fx ON fx.currency = o.currency AND o.order_date >= fx.rate_date
