{{
    config(
        materialized='incremental',
        incremental_strategy='microbatch',
        event_time='month',
        begin='2026-02-01',
        batch_size='month',
    )
}}

select {{ dbt.date_trunc('month', 'started_at') }} as month, sum(fare) as fares
from {{ ref('stg_rides') }}
group by 1
