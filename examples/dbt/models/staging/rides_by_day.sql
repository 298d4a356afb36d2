{{ config(materialized='ephemeral') }}

select *, cast(started_at as date) as day from {{ ref('stg_rides') }}
