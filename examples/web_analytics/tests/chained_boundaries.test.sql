ingot.test chained_boundaries AS (
    SELECT device_id, session_start_ts, event_count FROM ingot.silver.sessions_chained#aggregated
)
PASSING silver.events_parsed AS (
    -- A gap of 35 minutes splits.
    {device_id: 1, event_ts: '2026-04-01 10:00:00', event_date: '2026-04-01', platform: 'web'},
    {device_id: 1, event_ts: '2026-04-01 10:35:00', event_date: '2026-04-01', platform: 'web'},
    -- So does a change of platform.
    {device_id: 2, event_ts: '2026-04-01 10:00:00', event_date: '2026-04-01', platform: 'web'},
    {device_id: 2, event_ts: '2026-04-01 10:05:00', event_date: '2026-04-01', platform: 'ios'},
    -- Five minutes on one platform do not.
    {device_id: 3, event_ts: '2026-04-01 10:00:00', event_date: '2026-04-01', platform: 'web'},
    {device_id: 3, event_ts: '2026-04-01 10:05:00', event_date: '2026-04-01', platform: 'web'},
    -- Nor does midnight.
    {device_id: 4, event_ts: '2026-04-01 23:50:00', event_date: '2026-04-01', platform: 'web'},
    {device_id: 4, event_ts: '2026-04-02 00:10:00', event_date: '2026-04-02', platform: 'web'},
    -- A stored session covers the first two of these, so they start none.
    {device_id: 5, event_ts: '2026-04-02 23:30:00', event_date: '2026-04-02', platform: 'web'},
    {device_id: 5, event_ts: '2026-04-02 23:55:00', event_date: '2026-04-02', platform: 'web'},
    {device_id: 5, event_ts: '2026-04-03 00:10:00', event_date: '2026-04-03', platform: 'web'},
    {device_id: 5, event_ts: '2026-04-03 00:35:00', event_date: '2026-04-03', platform: 'web'}
)
PASSING silver.sessions_chained AS (
    {device_id: 4, session_start_date: '2026-04-01', session_start: '2026-04-01 23:50:00', session_end: '2026-04-02 00:10:00'},
    {device_id: 5, session_start_date: '2026-04-01', session_start: '2026-04-01 00:05:00', session_end: '2026-04-02 23:55:00'}
)
EXPECT (
    {device_id: 1, session_start_ts: '2026-04-01 10:00:00', event_count: 1},
    {device_id: 1, session_start_ts: '2026-04-01 10:35:00', event_count: 1},
    {device_id: 2, session_start_ts: '2026-04-01 10:00:00', event_count: 1},
    {device_id: 2, session_start_ts: '2026-04-01 10:05:00', event_count: 1},
    {device_id: 3, session_start_ts: '2026-04-01 10:00:00', event_count: 2},
    {device_id: 4, session_start_ts: '2026-04-01 23:50:00', event_count: 2},
    {device_id: 5, session_start_ts: '2026-04-03 00:10:00', event_count: 2}
)
