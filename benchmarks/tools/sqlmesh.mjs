// INCREMENTAL_BY_TIME_RANGE with lookbacks chosen by hand. For a late day, SQLMesh is told which days to restate.
import { models, plusDays, rewrites, windowed } from "../pipeline.mjs";
import { install } from "./python.mjs";

const tableOf = (name) => (name === "events" ? "raw.events" : `bench.${name}`);

function modelFile(model) {
  const lookback = -(rewrites.newDay[model.name]?.[0] ?? 0);
  const kind = `INCREMENTAL_BY_TIME_RANGE (time_column ${model.clock}${lookback > 0 ? `, lookback ${lookback}` : ""})`;
  const query = windowed(model, tableOf, "@start_date", "(@end_date + 1)");
  return `MODEL (name ${tableOf(model.name)}, kind ${kind});\n${query}`;
}

const config = (settings = { autoinstall_known_extensions: "false" }) => `gateways:
  local: {connection: {type: duckdb, database: warehouse.duckdb, connector_config: ${JSON.stringify(settings)}}}
model_defaults: {dialect: duckdb, start: 2026-03-18, cron: "@daily"}
disable_anonymized_analytics: true
`;

const fullFile = ({ name, sql }) => [
  `models/${name}.sql`,
  `MODEL (name ${tableOf(name)}, kind FULL);\n${sql(tableOf)}`,
];

export function sqlmeshTool(duckdb) {
  const sqlmesh = install("sqlmesh", ["sqlmesh==0.236.4"], duckdb);
  const plan = [sqlmesh, "plan", "--auto-apply", "--no-prompts", "--skip-tests"];
  return {
    name: `SQLMesh, DuckDB ${duckdb}`,
    duckdb,
    tableOf,
    files: (list = models) => ({
      "config.yaml": config(),
      ...Object.fromEntries(list.map((model) => [`models/${model.name}.sql`, modelFile(model)])),
    }),
    command(scenario, { newDay, lateDay }) {
      if (scenario === "first") return [...plan, "--execution-time", newDay];
      if (scenario !== "lateDay") return [sqlmesh, "run", "--end", newDay, "--skip-janitor"];
      const [start, end] = [plusDays(lateDay, -1), plusDays(lateDay, 3)];
      return [...plan, "--restate-model", tableOf("events_parsed"), "--start", start, "--end", end];
    },
    // The least that loads, renders and orders every model.
    compile: [sqlmesh, "dag", "dag.html"],
    plain: (list, settings) => ({
      files: { "config.yaml": config(settings), ...Object.fromEntries(list.map(fullFile)) },
      // A FULL model is due once a day, so each step is a day later than the one before.
      command(step) {
        const day = plusDays("2026-03-19", step);
        return step === 0 ? [...plan, "--execution-time", day] : [sqlmesh, "run", "--end", day, "--skip-janitor"];
      },
    }),
  };
}
