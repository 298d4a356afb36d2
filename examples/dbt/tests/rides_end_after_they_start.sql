select * from {{ ref('rides') }} where minutes <= 0
