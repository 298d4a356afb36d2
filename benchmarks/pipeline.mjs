// The four models, once for every tool. `read(name)` gives each tool's way to name and window an input.
// `reads` are the days before and after its own that a day of the model needs, worked out by hand; ingot is not told them.
export const models = [
  {
    name: "events_parsed",
    clock: "event_date",
    reads: { events: [0, 0] },
    sql: (read) => `
      SELECT event_id, device_id, user_id, event_time AS event_ts, event_date, utm_campaign,
        json_extract_string(payload, '$.event_name') AS event_name,
        json_extract_string(payload, '$.platform') AS platform,
        json_extract_string(payload, '$.url') AS url
      FROM ${read("events")} AS e
      WHERE event_date BETWEEN CAST(arrival_time AS DATE) - INTERVAL '3 days' AND CAST(arrival_time AS DATE)
      QUALIFY ROW_NUMBER() OVER (PARTITION BY event_date, event_id ORDER BY arrival_time) = 1`,
  },
  {
    name: "sessions",
    clock: "session_start_date",
    reads: { events_parsed: [2, 1] },
    sql: (read) => `
      WITH preceded AS (
        SELECT device_id, event_ts, event_date, platform, utm_campaign,
          MAX(event_ts) OVER (
            PARTITION BY device_id ORDER BY event_ts
            RANGE BETWEEN INTERVAL '30 minutes' PRECEDING AND INTERVAL '1 microsecond' PRECEDING
          ) AS previous_ts
        FROM ${read("events_parsed")} AS e
      ),
      rooted AS (
        SELECT device_id, event_ts, event_date, platform, utm_campaign,
          MAX(CASE WHEN previous_ts IS NULL THEN event_ts END) OVER (
            PARTITION BY device_id ORDER BY event_ts
            RANGE BETWEEN INTERVAL '2850 minutes' PRECEDING AND CURRENT ROW
          ) AS root_ts
        FROM preceded
      )
      SELECT CAST(device_id AS VARCHAR) || '-' || CAST(root_ts AS VARCHAR) AS session_id, device_id,
        CAST(root_ts AS DATE) AS session_start_date, MIN(event_ts) AS session_start, MAX(event_ts) AS session_end,
        COUNT(*) AS event_count, MIN(platform) AS platform, MIN(utm_campaign) AS utm_campaign
      FROM rooted
      WHERE event_date BETWEEN CAST(root_ts AS DATE) AND CAST(root_ts AS DATE) + INTERVAL '1 day'
      GROUP BY device_id, root_ts`,
  },
  {
    name: "events_enriched",
    clock: "event_date",
    reads: { events_parsed: [0, 0], sessions: [1, 0] },
    sql: (read) => `
      SELECT e.event_id, e.device_id, e.user_id, e.event_ts, e.event_date, e.event_name, e.platform, e.url,
        s.session_id, s.utm_campaign AS session_utm_campaign
      FROM ${read("events_parsed")} AS e
      JOIN ${read("sessions")} AS s ON s.device_id = e.device_id AND e.event_ts BETWEEN s.session_start AND s.session_end
        AND s.session_start_date BETWEEN e.event_date - INTERVAL '1 day' AND e.event_date`,
  },
  {
    name: "daily_metrics",
    clock: "event_date",
    reads: { events_enriched: [0, 0] },
    sql: (read) => `
      SELECT event_date, platform, COUNT(*) AS events, COUNT(DISTINCT session_id) AS sessions,
        COUNT(DISTINCT device_id) AS devices, COUNT(*) FILTER (WHERE event_name = 'purchase') AS purchases
      FROM ${read("events_enriched")} AS e
      GROUP BY event_date, platform`,
  },
];

/** One row for each key, so it has no clock. Only ingot runs it. */
export const keyModel = {
  name: "device_totals",
  sql: (read) => `
    SELECT device_id, COUNT(*) AS events, MIN(event_time) AS first_seen, MAX(event_time) AS last_seen,
      SUM(seconds_in_day) AS seconds
    FROM ${read("events")} AS e
    GROUP BY device_id`,
};

export const clockOf = (name) => models.find((model) => model.name === name)?.clock ?? "event_date";

/** For a day that lands, the days of each model to write again: [first, end), counted from that day. */
export const rewrites = {
  newDay: { events_parsed: [0, 1], sessions: [-1, 1], events_enriched: [-1, 1], daily_metrics: [-1, 1] },
  lateDay: { events_parsed: [0, 1], sessions: [-1, 3], events_enriched: [-1, 4], daily_metrics: [-1, 4] },
};

export const plusDays = (day, days) => new Date(Date.parse(day) + days * 86_400_000).toISOString().slice(0, 10);

/** The model over [start, end), with each input cut to what that needs. The bounds are SQL for dates. */
export function windowed(model, tableOf, start, end) {
  const read = (input) => {
    const [before, after] = model.reads[input];
    const clock = clockOf(input);
    return `(SELECT * FROM ${tableOf(input)} WHERE ${clock} >= ${start} - ${before} AND ${clock} < ${end} + ${after})`;
  };
  return `SELECT * FROM (${model.sql(read)}) AS m WHERE ${model.clock} >= ${start} AND ${model.clock} < ${end}`;
}

export const plainTable = (name) => (name === "events" ? "raw.events" : name);
