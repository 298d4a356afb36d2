-- The usual high-water mark. It misses a ride that is uploaded late, and a corrected fare: `ingot verify` shows both.
{{ config(materialized='incremental', incremental_strategy='append') }}

select ride_id, started_at, fare
from {{ ref('stg_rides') }}
{% if is_incremental() %}
where started_at > (select max(started_at) from {{ this }})
{% endif %}
