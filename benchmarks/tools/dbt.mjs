// delete+insert over windows chosen by hand, which is quicker than microbatch. dbt is told which day landed.
import { models, rewrites, windowed } from "../pipeline.mjs";
import { shopSources } from "../shop.mjs";
import { install } from "./python.mjs";

const source = (table) => `{{ source('raw', '${table}') }}`;
const ref = (name) => (name === "events" ? source(name) : `{{ ref('${name}') }}`);

function modelFile(model) {
  const bound = (side) => `(DATE '{{ var("day") }}' + {{ var("days").get("${model.name}", [0, 1])[${side}] }})`;
  return `{{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key='${model.clock}') }}
    {% if is_incremental() %} ${windowed(model, ref, bound(0), bound(1))} {% else %} ${model.sql(ref)} {% endif %}`;
}

const project = "name: bench\nprofile: bench\nflags: {send_anonymous_usage_stats: false}\n";

function profiles(settings = { autoinstall_known_extensions: "false" }) {
  const dev = { type: "duckdb", path: "warehouse.duckdb", threads: 2, config_options: settings };
  return JSON.stringify({ bench: { target: "dev", outputs: { dev } } });
}

/** The shop, with every model as a `table`. */
export const plainFiles = (list, settings) => ({
  "dbt_project.yml": `${project}models: {+materialized: table}\n`,
  "profiles.yml": profiles(settings),
  "models/sources.yml": JSON.stringify({
    sources: [{ name: "raw", tables: [...shopSources.keys()].map((name) => ({ name })) }],
  }),
  ...Object.fromEntries(list.map((model) => [`models/${model.name}.sql`, model.sql(ref, source)])),
});

export function dbtTool(duckdb) {
  const dbt = install("dbt", ["dbt-core==1.11.16", "dbt-duckdb==1.12.0"], duckdb);
  return {
    name: `dbt, DuckDB ${duckdb}`,
    duckdb,
    files: (list = models) => ({
      "dbt_project.yml": project,
      "profiles.yml": profiles(),
      "models/sources.yml": "sources: [{name: raw, tables: [{name: events}]}]\n",
      ...Object.fromEntries(list.map((model) => [`models/${model.name}.sql`, modelFile(model)])),
    }),
    // dbt cannot tell that there is nothing to do, so its daily command writes the newest day again.
    command(scenario, feed) {
      const which = scenario === "lateDay" ? "lateDay" : "newDay";
      return [dbt, "run", "--vars", JSON.stringify({ day: feed[which], days: rewrites[which] })];
    },
    compile: [dbt, "compile"],
    plain: (list, settings) => ({ files: plainFiles(list, settings), command: () => [dbt, "run"] }),
  };
}
