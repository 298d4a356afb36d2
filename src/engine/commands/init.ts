/** The project that `ingot init` writes. */
import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { usageError } from "../../core/diagnostic.js";
import { isProjectRoot } from "../../project/read.js";

const daily = `refresh: incremental
grain: partition
timeseries: {event_time_column: order_date, partition_column: order_date, granularity: day}`;

const starterFiles = (name: string): Readonly<Record<string, string>> => ({
  "ingot.yml": `name: ${JSON.stringify(name)}
paths: [models]

targets:
  dev: {type: duckdb, database: dev.duckdb, schema: main}
`,
  "models/sources/orders.yml": `description: Orders as they were exported. Add a file or edit one, then run \`ingot run\`.
path: data/orders/*.csv
timeseries: {event_time_column: ordered_at, partition_column: ordered_at, granularity: day}
columns:
  - {name: order_id, type: BIGINT}
  - {name: ordered_at, type: TIMESTAMP}
  - {name: amount, type: "DECIMAL(9,2)"}
`,
  "data/orders/january.csv": `order_id,ordered_at,amount
1,2026-01-01 09:15:00,12.50
2,2026-01-01 17:40:00,30.00
3,2026-01-02 11:05:00,8.25
4,2026-01-04 14:30:00,45.00
5,2026-01-08 10:00:00,19.99
6,2026-01-09 16:20:00,7.00
`,
  "models/daily_sales.sql": `---
${daily}
---
SELECT CAST(ordered_at AS DATE) AS order_date, COUNT(*) AS orders, SUM(amount) AS revenue
FROM sources.orders
GROUP BY order_date
`,
  "models/weekly_trend.sql": `---
${daily}
---
-- The frame tells ingot that each day depends on the six before it: see \`ingot explain weekly_trend\`.
SELECT
    order_date,
    SUM(revenue) OVER (ORDER BY order_date RANGE BETWEEN INTERVAL '6 days' PRECEDING AND CURRENT ROW) AS revenue_7d
FROM daily_sales
`,
  "tests/daily_sales.test.sql": `ingot.test orders_of_one_day_add_up AS (SELECT * FROM daily_sales)
PASSING sources.orders AS (
    {order_id: 1, ordered_at: '2026-01-01 09:00:00', amount: '2.50'},
    {order_id: 2, ordered_at: '2026-01-01 23:59:59', amount: '4.00'}
)
EXPECT ({order_date: '2026-01-01', orders: 2, revenue: '6.50'})
`,
});

const ignored = "*.duckdb\n*.duckdb.wal\n.*.published\n.ingot/\ntarget/\n";

/** Gives the paths that it wrote. It writes nothing if a file is in the way, except that a .gitignore is left alone. */
export async function initProject(folder: string): Promise<string[]> {
  const files = {
    ...starterFiles(basename(folder) || "project"),
    ...(!existsSync(join(folder, ".gitignore")) && { ".gitignore": ignored }),
  };
  const taken = Object.keys(files).find((path) => existsSync(join(folder, path)));
  if (taken !== undefined || isProjectRoot(folder)) {
    throw usageError({
      code: "file-exists",
      message: isProjectRoot(folder) ? `${folder} holds a project already.` : `${folder} already has a file ${taken}.`,
      help: "Name a new folder: `ingot init demo`.",
    });
  }
  for (const [path, text] of Object.entries(files)) {
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await writeFile(join(folder, path), text, { flag: "wx" });
  }
  return Object.keys(files);
}
