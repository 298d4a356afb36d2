ingot.test dual_enrichment AS (
    SELECT * FROM silver.events_enriched_dual
)
PASSING silver.events_parsed AS (
    {event_id: 1, device_id: 1, event_ts: '2026-04-01 10:00:00', event_date: '2026-04-01'},
    -- This device has been active since 00:05 on the day before.
    {event_id: 2, device_id: 2, event_ts: '2026-04-02 12:00:00', event_date: '2026-04-02'}
)
PASSING silver.sessions AS (
    {session_id: 'short', device_id: 1, session_start_date: '2026-04-01', session_start: '2026-04-01 10:00:00', session_end: '2026-04-01 10:05:00', utm_campaign: 'newsletter'},
    {session_id: 'first_day', device_id: 2, session_start_date: '2026-04-01', session_start: '2026-04-01 00:05:00', session_end: '2026-04-01 23:50:00', utm_campaign: 'referral'},
    {session_id: 'second_day', device_id: 2, session_start_date: '2026-04-02', session_start: '2026-04-02 00:15:00', session_end: '2026-04-02 23:55:00', utm_campaign: null}
)
PASSING silver.sessions_chained AS (
    {session_id: 'short', device_id: 1, session_start_date: '2026-04-01', session_start: '2026-04-01 10:00:00', session_end: '2026-04-01 10:05:00', utm_campaign: 'newsletter'},
    {session_id: 'both_days', device_id: 2, session_start_date: '2026-04-01', session_start: '2026-04-01 00:05:00', session_end: '2026-04-02 23:55:00', utm_campaign: 'referral'}
)
EXPECT (
    {event_id: 1, session_id: 'short', session_id_chained: 'short', session_utm_campaign: 'newsletter', session_utm_campaign_chained: 'newsletter'},
    {event_id: 2, session_id: 'second_day', session_id_chained: 'both_days', session_utm_campaign: null, session_utm_campaign_chained: 'referral'}
)
