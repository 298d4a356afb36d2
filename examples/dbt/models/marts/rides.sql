{{ config(materialized='incremental', incremental_strategy='merge', unique_key='ride_id') }}

select * from {{ ref('stg_rides') }}
{% if is_incremental() %}
where uploaded_on > (select max(uploaded_on) from {{ this }})
{% endif %}
