{{ config(materialized='incremental', unique_key='day', on_schema_change='append_new_columns') }}

select day, stations.name as station, count(*) as rides, sum(fare) as fares
from {{ ref('rides_by_day') }} as rides
join {{ ref('stations') }} as stations using (station_id)
{% if is_incremental() %}
where day >= (select {{ dbt.dateadd('day', -1, 'max(day)') }} from {{ this }})
{% endif %}
group by 1, 2
