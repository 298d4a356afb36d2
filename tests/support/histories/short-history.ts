/** One history for a target on which each statement costs seconds: a change, an edit, a dropped table and a failure. */
import type { History, Model } from "./history.js";
import { clockOf } from "./project.js";

const partitioned = `refresh: incremental\ngrain: partition\n${clockOf("day")}`;
const table = (name: string, frontmatter: string, sql: string): Model => ({ name, frontmatter, sql, stored: "table" });

const rolling = (days: number): Model =>
  table(
    "rolling",
    partitioned,
    `SELECT id, t, k, CAST(sum(v) OVER (PARTITION BY k ORDER BY t RANGE INTERVAL ${days} DAY PRECEDING) AS BIGINT) AS recent FROM clean`,
  );

const days = ["01-23", "01-25", "01-26", "01-26", "01-27", "01-28", "01-31", "02-01", "02-01", "02-04"];
const rows = days.map((day, id) => `(${id}, DATE '2026-${day}', ${id % 3 || "NULL"}, ${1 + ((id * 4) % 9)})`);

export const shortHistory: History = {
  sources: [{ name: "events", columns: "id INT, t DATE, k INT, v INT", settings: clockOf("day") }],
  models: [
    table("clean", partitioned, "SELECT id, t, k, v FROM events WHERE v <> 3"),
    rolling(2),
    table(
      "totals",
      "refresh: incremental\ngrain: key",
      "SELECT k, count(*) AS n, max(v) AS top, count(DISTINCT v) AS kinds, arg_max(v, id) AS latest FROM clean GROUP BY k",
    ),
  ],
  steps: [
    { kind: "change", sql: `INSERT INTO events VALUES ${rows}` },
    { kind: "run", flags: [] },
    { kind: "change", sql: "UPDATE events SET t = DATE '2026-01-24' WHERE t = DATE '2026-01-26'" },
    { kind: "edit", model: rolling(4) },
    { kind: "tamper", sql: "DROP TABLE totals" },
    { kind: "command", args: ["run"], fault: { counting: "statements", at: 40, dies: false } },
    { kind: "run", flags: [] },
    { kind: "rerun" },
  ],
};
