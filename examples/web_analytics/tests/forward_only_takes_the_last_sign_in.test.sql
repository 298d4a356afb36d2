ingot.test forward_only_takes_the_last_sign_in AS (
    SELECT * FROM gold.identity_forward_only
)
PASSING silver.sessions AS (
    {session_id: 'late_sign_in', device_id: 1, session_start_date: '2026-04-01', session_start: '2026-04-01 23:50:00', session_end: '2026-04-02 00:10:00'},
    {session_id: 'two_users', device_id: 2, session_start_date: '2026-04-01', session_start: '2026-04-01 10:00:00', session_end: '2026-04-01 10:20:00'},
    {session_id: 'anonymous', device_id: 3, session_start_date: '2026-04-01', session_start: '2026-04-01 10:00:00', session_end: '2026-04-01 10:00:00'}
)
PASSING silver.events_parsed AS (
    {device_id: 1, user_id: null, event_ts: '2026-04-01 23:50:00', event_date: '2026-04-01'},
    {device_id: 1, user_id: 10, event_ts: '2026-04-02 00:10:00', event_date: '2026-04-02'},
    {device_id: 2, user_id: 20, event_ts: '2026-04-01 10:00:00', event_date: '2026-04-01'},
    {device_id: 2, user_id: 21, event_ts: '2026-04-01 10:10:00', event_date: '2026-04-01'},
    {device_id: 2, user_id: null, event_ts: '2026-04-01 10:20:00', event_date: '2026-04-01'},
    {device_id: 3, user_id: null, event_ts: '2026-04-01 10:00:00', event_date: '2026-04-01'}
)
EXPECT (
    {session_id: 'late_sign_in', forward_only_amplitude_id: 'u:10'},
    {session_id: 'two_users', forward_only_amplitude_id: 'u:21'},
    {session_id: 'anonymous', forward_only_amplitude_id: null}
)
