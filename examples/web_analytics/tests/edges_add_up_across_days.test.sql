ingot.test edges_add_up_across_days AS (
    SELECT * FROM silver.device_user_edges
)
PASSING silver.events_parsed AS (
    {device_id: 1, user_id: 10, event_ts: '2026-04-01 09:00:00', event_date: '2026-04-01'},
    {device_id: 1, user_id: 10, event_ts: '2026-04-01 17:00:00', event_date: '2026-04-01'},
    {device_id: 1, user_id: 10, event_ts: '2026-04-03 08:00:00', event_date: '2026-04-03'},
    {device_id: 1, user_id: 11, event_ts: '2026-04-02 12:00:00', event_date: '2026-04-02'},
    {device_id: 2, user_id: 10, event_ts: '2026-04-02 13:00:00', event_date: '2026-04-02'},
    -- Anonymous events make no edge.
    {device_id: 1, user_id: null, event_ts: '2026-04-04 07:00:00', event_date: '2026-04-04'},
    {device_id: 3, user_id: null, event_ts: '2026-04-01 07:00:00', event_date: '2026-04-01'}
)
EXPECT (
    {device_id: 1, user_id: 10, event_count: 3, first_seen: '2026-04-01 09:00:00', last_seen: '2026-04-03 08:00:00'},
    {device_id: 1, user_id: 11, event_count: 1, first_seen: '2026-04-02 12:00:00', last_seen: '2026-04-02 12:00:00'},
    {device_id: 2, user_id: 10, event_count: 1, first_seen: '2026-04-02 13:00:00', last_seen: '2026-04-02 13:00:00'}
)
