ingot.define parse_event_payload(payload: Expr<Text>)
    -> Expr<Struct<{event_name: Text, platform: Text, url: Text}>>
AS ({
    json_extract_string(payload, '$.event_name') AS event_name,
    json_extract_string(payload, '$.platform') AS platform,
    json_extract_string(payload, '$.url') AS url
})
