ingot.test daily_actives_by_method AS (
    SELECT * FROM marts.daily_active_users_by_method
)
PASSING gold.eventstream_with_identity AS (
    -- Nobody has signed in yet, but device 1 will.
    {event_date: '2026-04-01', amplitude_id: 'd:1', forward_only_amplitude_id: 'd:1', backward_fill_amplitude_id: 'u:10', connected_components_amplitude_id: 'u:10'},
    {event_date: '2026-04-01', amplitude_id: 'd:3', forward_only_amplitude_id: 'd:3', backward_fill_amplitude_id: 'd:3', connected_components_amplitude_id: 'd:3'},
    -- It signs in during a session.
    {event_date: '2026-04-02', amplitude_id: 'd:1', forward_only_amplitude_id: 'u:10', backward_fill_amplitude_id: 'u:10', connected_components_amplitude_id: 'u:10'},
    {event_date: '2026-04-02', amplitude_id: 'u:10', forward_only_amplitude_id: 'u:10', backward_fill_amplitude_id: 'u:10', connected_components_amplitude_id: 'u:10'},
    -- Two users turn out to be one cluster.
    {event_date: '2026-04-03', amplitude_id: 'u:10', forward_only_amplitude_id: 'u:10', backward_fill_amplitude_id: 'u:10', connected_components_amplitude_id: 'u:10'},
    {event_date: '2026-04-03', amplitude_id: 'u:11', forward_only_amplitude_id: 'u:11', backward_fill_amplitude_id: 'u:11', connected_components_amplitude_id: 'u:10'}
)
EXPECT (
    {event_date: '2026-04-01', total_events: 2, identified_events_forward_only: 0, identified_events_backward_fill: 1, identified_events_connected_components: 1, dau_backward_fill: 2, dau_connected_components: 2},
    {event_date: '2026-04-02', total_events: 2, identified_events_forward_only: 2, identified_events_backward_fill: 2, identified_events_connected_components: 2, dau_backward_fill: 1, dau_connected_components: 1},
    {event_date: '2026-04-03', total_events: 2, identified_events_forward_only: 2, identified_events_backward_fill: 2, identified_events_connected_components: 2, dau_backward_fill: 2, dau_connected_components: 1}
)
