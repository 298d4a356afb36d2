// Usage: npm run bench -- [SUITE...] [--peers 1.5] [--peers 2.0] [--events N] [--days N] [--runs N]
// For `warehouse`: [--scale N] [--memory-limit SIZE] [--heap] [--prefer-increments] [--as-dbt] [--steps N|NAME,...]
//   On Spark: --spark [--select MODEL]...

import { mkdirSync } from "node:fs";
import { cpus, totalmem } from "node:os";
import { parseArgs } from "node:util";
import { workRoot } from "./measure.mjs";
import { compile } from "./suites/compile.mjs";
import { daily } from "./suites/daily.mjs";
import { editor } from "./suites/editor.mjs";
import { growth } from "./suites/growth.mjs";
import { lowerings } from "./suites/lowerings.mjs";
import { remote } from "./suites/remote.mjs";
import { scaleSuites } from "./suites/scale.mjs";
import { targets } from "./suites/targets.mjs";
import { transfer } from "./suites/transfer.mjs";
import { transports } from "./suites/transports.mjs";
import { warehouse } from "./suites/warehouse.mjs";
import { dbtTool } from "./tools/dbt.mjs";
import { sqlmeshTool } from "./tools/sqlmesh.mjs";

const suites = {
  daily,
  compile,
  editor,
  growth,
  lowerings,
  remote,
  transfer,
  transports,
  targets,
  warehouse,
  ...scaleSuites,
};
// SQLMesh's requirements rule out DuckDB 2.0.
const peersOn = { 1.5: [dbtTool, sqlmeshTool], "2.0": [dbtTool] };

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    events: { type: "string", default: "1000000" },
    days: { type: "string", default: "60" },
    runs: { type: "string", default: "5" },
    peers: { type: "string", multiple: true, default: [] },
    scale: { type: "string", default: "1" },
    "memory-limit": { type: "string" },
    "as-dbt": { type: "boolean" },
    steps: { type: "string" },
    spark: { type: "boolean" },
    select: { type: "string", multiple: true },
    heap: { type: "boolean" },
    "prefer-increments": { type: "boolean" },
  },
});
const chosen = positionals.length > 0 ? positionals : ["daily", "compile"];
if (chosen.some((name) => !suites[name]) || values.peers.some((version) => !peersOn[version])) {
  console.error(`The suites are ${Object.keys(suites).join(", ")}, and --peers takes DuckDB's version: 1.5 or 2.0.`);
  process.exit(2);
}

mkdirSync(workRoot, { recursive: true });
const options = {
  events: Number(values.events),
  days: Number(values.days),
  runs: Number(values.runs),
  scale: Number(values.scale),
  memoryLimit: values["memory-limit"],
  heap: values.heap,
  steps: values.steps,
  spark: values.spark,
  select: values.select,
  asDbt: values["as-dbt"],
  preferIncrements: values["prefer-increments"],
  peers: values.peers.flatMap((duckdb) => peersOn[duckdb].map((tool) => tool(duckdb))),
};
console.log(`${cpus().length} x ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`);
if (chosen.some((name) => name !== "warehouse")) console.log(`${options.events} events over ${options.days} days`);
console.log(`Medians of ${options.runs} runs`);
for (const name of chosen) await suites[name](options);
