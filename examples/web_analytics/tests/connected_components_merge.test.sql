ingot.test connected_components_merge AS (
    SELECT * FROM gold.identity_connected_components
)
PASSING silver.device_user_edges AS (
    -- A lone pair.
    {device_id: 1, user_id: 10},
    -- A shared device.
    {device_id: 2, user_id: 21},
    {device_id: 2, user_id: 20},
    -- Two devices that share a user.
    {device_id: 3, user_id: 30},
    {device_id: 3, user_id: 31},
    {device_id: 4, user_id: 31},
    -- A chain of three devices.
    {device_id: 5, user_id: 40},
    {device_id: 5, user_id: 41},
    {device_id: 6, user_id: 41},
    {device_id: 6, user_id: 42},
    {device_id: 7, user_id: 42},
    {device_id: 7, user_id: 43},
    -- A pair that touches none of these.
    {device_id: 8, user_id: 50}
)
EXPECT (
    {device_id: 1, connected_components_amplitude_id: 'u:10', connected_components_cluster_id: 'u:10'},
    {device_id: 2, connected_components_amplitude_id: 'u:20', connected_components_cluster_id: 'u:20'},
    {device_id: 3, connected_components_amplitude_id: 'u:30', connected_components_cluster_id: 'u:30'},
    {device_id: 4, connected_components_amplitude_id: 'u:30', connected_components_cluster_id: 'u:30'},
    {device_id: 5, connected_components_amplitude_id: 'u:40', connected_components_cluster_id: 'u:40'},
    {device_id: 6, connected_components_amplitude_id: 'u:40', connected_components_cluster_id: 'u:40'},
    {device_id: 7, connected_components_amplitude_id: 'u:40', connected_components_cluster_id: 'u:40'},
    {device_id: 8, connected_components_amplitude_id: 'u:50', connected_components_cluster_id: 'u:50'}
)
