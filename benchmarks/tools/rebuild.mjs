import { join } from "node:path";
import { repoRoot } from "../measure.mjs";

export const rebuildTool = {
  name: "rebuild",
  plain: (list, settings) => ({
    files: { "rebuild.sql": list.map(({ name, sql }) => `CREATE OR REPLACE TABLE ${name} AS ${sql()};`).join("\n") },
    command: () => [
      process.execPath,
      join(repoRoot, "benchmarks", "rebuild.mjs"),
      "warehouse.duckdb",
      "rebuild.sql",
      JSON.stringify(settings),
    ],
  }),
};
