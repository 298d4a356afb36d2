select
    ride_id,
    rider_id,
    station_id,
    started_at,
    {{ dbt.datediff('started_at', 'ended_at', 'minute') }} as minutes,
    {{ euros('fare_cents') }} as fare,
    payment,
    uploaded_on
from {{ source('uploads', 'rides') }}
where uploaded_on <= '{{ var("as_of") }}'
qualify row_number() over (partition by ride_id order by uploaded_on desc) = 1
