{% if execute %}
    {% set payments = run_query('select distinct payment from ' ~ ref('rides') ~ ' order by 1').columns[0].values() %}
{% endif %}

select
    rider_id,
    plan,
    {% for payment in payments %}
    sum(fare) filter (where payment = '{{ payment }}') as paid_by_{{ payment }},
    {% endfor %}
    count(*) filter (where minutes < 15) as short_rides
from {{ ref('stg_riders') }}
left join {{ ref('rides') }} using (rider_id)
group by 1, 2
