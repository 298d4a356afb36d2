ingot.test backward_fill_takes_the_heaviest_user AS (
    SELECT * FROM gold.identity_backward_fill
)
PASSING silver.device_user_edges AS (
    -- The highest count wins.
    {device_id: 1, user_id: 10, event_count: 2, first_seen: '2026-04-01 09:00:00'},
    {device_id: 1, user_id: 11, event_count: 5, first_seen: '2026-04-01 09:00:00'},
    -- A tie goes to the user who was seen first.
    {device_id: 2, user_id: 20, event_count: 3, first_seen: '2026-04-02 09:00:00'},
    {device_id: 2, user_id: 21, event_count: 3, first_seen: '2026-04-01 09:00:00'},
    -- Being first does not beat a higher count.
    {device_id: 3, user_id: 30, event_count: 1, first_seen: '2026-04-01 09:00:00'},
    {device_id: 3, user_id: 31, event_count: 4, first_seen: '2026-04-03 09:00:00'},
    -- A sole user wins.
    {device_id: 4, user_id: 40, event_count: 1, first_seen: '2026-04-01 09:00:00'}
)
EXPECT (
    {device_id: 1, backward_fill_amplitude_id: 'u:11'},
    {device_id: 2, backward_fill_amplitude_id: 'u:21'},
    {device_id: 3, backward_fill_amplitude_id: 'u:31'},
    {device_id: 4, backward_fill_amplitude_id: 'u:40'}
)
