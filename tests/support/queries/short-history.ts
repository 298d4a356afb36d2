/** One history of plain tables, for a target on which each statement costs seconds. */
import type { History, Model, Step } from "../histories/history.js";
import { preferIncrements } from "../histories/methods.js";

const table = (name: string, sql: string): Model => ({
  name,
  sql,
  frontmatter: "materialization: table",
  stored: "table",
});
const change = (sql: string): Step => ({ kind: "change", sql });
const run: Step = { kind: "run", flags: preferIncrements };

const orders = Array.from({ length: 14 }, (_, id) => `(${id}, ${id % 6 || "NULL"}, ${1 + ((id * 4) % 9)})`);

export const shortQueryHistory: History = {
  sources: [
    { name: "orders", columns: "id INT, k INT, v INT", settings: "" },
    { name: "people", columns: "k BIGINT, s STRING", settings: "" },
  ],
  models: [
    table(
      "named",
      "SELECT o.id, o.k, CAST(o.v AS DOUBLE) AS v, p.s FROM orders AS o LEFT JOIN people AS p ON p.k = o.k",
    ),
    table("spent", "SELECT k, count(*) AS n, max(v) AS top FROM named GROUP BY k"),
    table("idle", "SELECT k, s FROM people AS p WHERE NOT EXISTS (SELECT 1 FROM orders AS o WHERE o.k = p.k)"),
    table("overall", "SELECT count(*) AS n, min(v) AS least FROM orders"),
  ],
  steps: [
    change(`INSERT INTO orders VALUES ${orders}, (3, 3, 4)`),
    change("INSERT INTO people VALUES (1, 'a'), (2, 'b'), (3, 'c'), (3, 'c'), (7, 'd'), (NULL, 'e')"),
    run,
    change("UPDATE orders SET k = 7 WHERE id = 6"),
    change("DELETE FROM orders WHERE k = 2"),
    change("UPDATE people SET k = NULL WHERE s = 'a'"),
    change("INSERT INTO orders VALUES (3, 3, 4), (20, NULL, 0)"),
    run,
    // The fingerprints that the patches gave must be those of the tables.
    { kind: "rerun", flags: ["--rescan"] },
  ],
};
