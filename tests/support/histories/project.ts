/** A project with one model of each kind, each in several editions. Its SQL is plain, so DuckDB can run it unaided. */

const clock = (column: string, grain = "day") =>
  `timeseries: {event_time_column: ${column}, partition_column: ${column}, granularity: ${grain}}`;
const incremental = (column: string, grain?: string) =>
  `refresh: incremental\ngrain: partition\n${clock(column, grain)}`;
const model = (frontmatter: string, sql: string) => ({ frontmatter, sql });

const rolling = (days: number) =>
  model(
    incremental("d"),
    `SELECT id, d, k, CAST(sum(v) OVER (PARTITION BY k ORDER BY d RANGE INTERVAL ${days} DAY PRECEDING) AS BIGINT) AS recent FROM clean`,
  );

const balance = (carried: string) =>
  model(
    incremental("d"),
    `SELECT d, k, CAST(sum(v) AS BIGINT) AS held
     FROM (SELECT d, k, v FROM clean UNION ALL SELECT d + 1, k, ${carried} FROM balance WHERE held > 1) AS moves
     GROUP BY d, k`,
  );

const totals = (items: string, having = "") =>
  model("refresh: incremental\ngrain: key", `SELECT k, ${items} FROM clean GROUP BY k ${having}`);

/** In dependency order. */
export const editions: Record<string, { frontmatter: string; sql: string }[]> = {
  clean: [
    model(incremental("d"), "SELECT id, d, k, v FROM events"),
    model(incremental("d"), "SELECT id, d, k, v FROM events WHERE v <> 3"),
    model(incremental("d"), "SELECT id, d, k, v, v > 4 AS large FROM events"),
    model(incremental("d"), "SELECT id, d, k, CAST(v AS BIGINT) * 2 AS v FROM events"),
    model(`materialization: view\n${clock("d")}`, "SELECT id, d, k, v FROM events WHERE id % 5 <> 0"),
    model(`materialization: table\n${clock("d")}`, "SELECT id, d, k, v FROM events"),
  ],
  rolling: [rolling(2), rolling(1), rolling(4)],
  labelled: [
    model(
      incremental("d"),
      `SELECT r.id, r.d, n.label, p.id AS paid_by, r.recent
       FROM rolling AS r LEFT JOIN names AS n ON n.k = r.k
       LEFT JOIN payments AS p ON p.k = r.k AND p.d BETWEEN r.d AND r.d + 1`,
    ),
    model(
      incremental("d"),
      `SELECT r.id, r.d, r.recent FROM rolling AS r
       WHERE NOT EXISTS (SELECT 1 FROM payments AS p WHERE p.k = r.k AND p.d BETWEEN r.d - 1 AND r.d + 2)`,
    ),
  ],
  monthly: [
    model(
      incremental("m", "month"),
      "SELECT CAST(date_trunc('month', d) AS DATE) AS m, count(*) AS n, max(recent) AS top FROM labelled GROUP BY 1",
    ),
    model(
      incremental("m", "week"),
      "SELECT CAST(date_trunc('week', d) AS DATE) AS m, count(*) AS n, max(recent) AS top FROM labelled GROUP BY 1",
    ),
  ],
  totals: [
    totals("count(*) AS n, max(v) AS top, count(DISTINCT v) AS kinds, arg_max(v, id) AS latest"),
    totals("count(*) AS n, min(d) AS since, CAST(sum(v) FILTER (WHERE v > 2) AS BIGINT) AS big", "HAVING count(*) > 1"),
    totals("count(*) AS n, CAST(round(avg(v) * 1000) AS BIGINT) AS mean, bool_or(v = 1) AS had_one"),
  ],
  ranking: [
    model("materialization: table", "SELECT k, rank() OVER (ORDER BY n DESC) AS place FROM totals"),
    model("materialization: view", "SELECT k, n FROM totals"),
  ],
  balance: [balance("held // 2"), balance("held - 2")],
};

export const modelFile = (name: string, edition: number): Record<string, string> => {
  const { frontmatter, sql } = editions[name][edition];
  return { [`models/${name}.sql`]: `---\n${frontmatter}\n---\n${sql}\n` };
};

export const sourceFiles = (schema: string): Record<string, string> => ({
  "models/events.yml": `name: ${schema}.events\n${clock("d")}\n`,
  "models/payments.yml": `name: ${schema}.payments\nmutation_profile: append_only\n${clock("d")}\n`,
  "models/names.yml": `name: ${schema}.names\n`,
});

/** The tenth day is the first of February. */
export const dayAt = (offset: number): string => new Date(Date.UTC(2026, 0, 23 + offset)).toISOString().slice(0, 10);
export const DAYS = 14;

export const sourceTables = (using = ""): string[] => [
  `CREATE TABLE events (id INT, d DATE, k INT, v INT) ${using}`,
  `CREATE TABLE payments (id INT, d DATE, k INT) ${using}`,
  `CREATE TABLE names (k INT, label STRING) ${using}`,
];

/** Each model as a table, by its whole query. The one that reads itself goes day by day, up to its input's last. */
export function rebuildScript(chosen: Record<string, number>): string {
  const statements = Object.entries(chosen).flatMap(([name, edition]) => {
    const { sql } = editions[name][edition];
    if (name !== "balance") return `CREATE TABLE ${name} AS ${sql}`;
    const days = Array.from({ length: DAYS }, (_, offset) => dayAt(offset));
    return [
      "CREATE TABLE balance (d DATE, k INT, held BIGINT)",
      ...days.map((day) => `INSERT INTO balance FROM (${sql}) WHERE d = '${day}' AND d <= (SELECT max(d) FROM clean)`),
    ];
  });
  return statements.join(";\n");
}
