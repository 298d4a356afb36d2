import { join } from "node:path";
import { repoRoot } from "../measure.mjs";

export const floorTool = {
  name: "floor",
  files: () => ({}),
  command: (scenario, feed) => [
    process.execPath,
    join(repoRoot, "benchmarks", "floor.mjs"),
    "warehouse.duckdb",
    scenario,
    feed[scenario] ?? "",
  ],
};
