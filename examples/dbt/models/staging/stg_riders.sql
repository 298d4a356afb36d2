select rider_id, plan, updated_at
from {{ source('uploads', 'riders') }}
where cast(updated_at as date) <= '{{ var("as_of") }}'
qualify row_number() over (partition by rider_id order by updated_at desc) = 1
