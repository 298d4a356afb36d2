/** ingot's artifacts against dbt's own for one project, and dbt as a reader of ingot's. */
import { execFile } from "node:child_process";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { duck, ingotOk, ingotWith, repoRoot, tempProject, writeFiles } from "../support/cli.js";
import { dbtPython } from "../support/real-dbt.js";

/** One process runs all the commands, since starting dbt costs more than any of them. It prints what each `ls` gave. */
const runner = `
import json, sys
from dbt.cli.main import dbtRunner
listed = []
for command in json.loads(sys.argv[1]):
    done = dbtRunner().invoke([*command, "--log-level", "none"])
    assert done.success, (command, done.exception)
    if command[0] == "ls":
        listed.append(sorted(json.loads(line)["unique_id"] for line in done.result))
print(json.dumps(listed))`;

/** The published schemas are generated from these classes. */
const validator = `
import json, jsonschema
from dbt.artifacts.schemas.catalog import CatalogArtifact
from dbt.artifacts.schemas.freshness import FreshnessExecutionResultArtifact
from dbt.artifacts.schemas.manifest import WritableManifest
from dbt.artifacts.schemas.run import RunResultsArtifact
for name, kind in dict(manifest=WritableManifest, run_results=RunResultsArtifact, catalog=CatalogArtifact, sources=FreshnessExecutionResultArtifact).items():
    jsonschema.Draft202012Validator(kind.json_schema()).validate(json.load(open(f"target/{name}.json")))
    kind.read_and_check_versions(f"target/{name}.json")`;

async function python(dir, ...args) {
  const env = { ...process.env, DO_NOT_TRACK: "1", DBT_SEND_ANONYMOUS_USAGE_STATS: "false", TZ: "UTC" };
  return (await promisify(execFile)(dbtPython, ["-c", ...args], { cwd: dir, env })).stdout;
}
const dbtAll = async (dir, ...commands) =>
  JSON.parse((await python(dir, runner, JSON.stringify(commands))).trim().split("\n").at(-1));

async function project() {
  const dir = tempProject();
  cpSync(join(repoRoot, "tests/fixtures/dbt-artifacts"), dir, { recursive: true });
  cpSync(join(dir, "lib"), join(dir, "dbt_packages/lib"), { recursive: true });
  await duck(
    join(dir, "dev.duckdb"),
    "CREATE SCHEMA landing; CREATE TABLE landing.clicks AS SELECT unnest([current_date::TIMESTAMP, TIMESTAMP '2020-01-01']) AS loaded_at",
  );
  return dir;
}

/** What tells of the moment or the machine, of dbt's own macros, or of what dbt only fills in as it runs. */
const unsteady =
  /^(metadata|.*_at|root_path|build_path|compiled.*|extra_ctes.*|to|patch_path|unrendered_schema|group_map|(macro|doc)\.dbt(_duckdb)?\..*)$/;

function steady(dir, file, skipped = unsteady) {
  return JSON.parse(readFileSync(join(dir, file), "utf8"), (key, value) => {
    if (skipped.test(key)) return undefined;
    return key === "macros" && Array.isArray(value) ? value.filter((id) => !id.startsWith("macro.dbt.")) : value;
  });
}

const byId = (results) => Object.fromEntries(results.map((each) => [each.unique_id, each]));
const ls = (...args) => ["ls", "--output", "json", "--output-keys", "unique_id", "--resource-type", "all", ...args];

test("the artifacts are dbt's, and each tool reads the other's", async () => {
  const [theirs, ours] = [await project(), await project()];
  const commands = [
    ["build", "--target-path", "built"],
    ["docs", "generate"],
    ["source", "freshness"],
  ];
  async function withIngot() {
    for (const command of commands) await ingotOk(ours, ...command);
    cpSync(join(ours, "built/run_results.json"), join(ours, "target/run_results.json"));
    await python(ours, validator);
  }
  await Promise.all([dbtAll(theirs, ...commands), withIngot()]);

  const expectSame = (read) => expect(read(ours)).toEqual(read(theirs));
  expectSame((dir) => {
    const { groups, disabled, ...rest } = steady(dir, "built/manifest.json");
    // It repeats `meta` and `docs`, and the published schema does not allow it.
    for (const macro of Object.values<{ config?: unknown }>(rest.macros)) delete macro.config;
    return { ...rest, groups: Object.keys(groups), disabled: Object.keys(disabled).sort() };
  });
  expectSame((dir) =>
    byId(
      steady(dir, "built/run_results.json", /^(timing|thread_id|execution_time|adapter_response|message|compiled.*)$/)
        .results,
    ),
  );
  expectSame((dir) => steady(dir, "target/catalog.json", /^(generated_at|invocation.*|dbt_version|description)$/));
  expectSame((dir) =>
    byId(
      steady(dir, "target/sources.json", /^(timing|thread_id|execution_time|snapshotted_at|.*_in_s)$/).results.map(
        (each) => ({ ...each, max_loaded_at: Date.parse(each.max_loaded_at) }),
      ),
    ),
  );
  const audit = "main_dbt_test__audit";
  for (const table of ["audit", "outcomes", `${audit}.nobody`, `${audit}.below_visits_id__1`]) {
    const rows = (dir) => duck(join(dir, "dev.duckdb"), `FROM ${table} ORDER BY ALL`);
    expect(await rows(ours), table).toEqual(await rows(theirs));
  }

  // Each project gets the other tool's manifest, and a failure in ingot's results.
  cpSync(join(theirs, "built"), join(ours, "saved"), { recursive: true });
  writeFiles(ours, { "models/spine.sql": "select nothing as day" });
  expect((await ingotWith({}, ours, "run", "--select", "spine")).code).toBe(1);
  cpSync(join(theirs, "models/spine.sql"), join(ours, "models/spine.sql"));
  cpSync(join(ours, "built/manifest.json"), join(theirs, "saved/manifest.json"));
  cpSync(join(ours, "target/run_results.json"), join(theirs, "saved/run_results.json"));
  const ingotLs = async (...args) =>
    (await ingotOk(ours, ...ls(...args))).stdout
      .split("\n")
      .flatMap((line) => (line ? JSON.parse(line).unique_id : []))
      .sort();

  // To dbt, its own macros are new, and so is each generic test that calls one.
  const modified = ["--state", "saved", "--select", "state:modified", "--exclude", "test_type:generic"];
  expect(await ingotLs("--state", "saved", "--select", "state:modified")).toEqual([]);
  const failed = ls("--state", "saved", "--select", "result:error");
  const deferred = ["run", "--target", "ci", "--select", "users.v2", "--defer", "--state", "saved"];
  expect(await dbtAll(theirs, ls(...modified), failed, deferred)).toEqual([[], ["model.shop.spine"]]);
  expect(await duck(join(theirs, "dev.duckdb"), "SELECT count(*)::INT AS n FROM ci.users_v2")).toEqual([{ n: 2 }]);

  const edits = [
    ["models/base.sql", "1 as id", "2 as id"],
    ["lib/macros/one.sql", "1", "5"],
    ["dbt_packages/lib/macros/one.sql", "1", "5"],
    ["seeds/people.csv", "Ana", "Anna"],
    ["snapshots/names.yml", "check_cols: [name]", "check_cols: all"],
    ["models/sources.yml", "count: 2", "count: 3"],
    ["models/consumers.yml", "label: Twice", "label: Double"],
    ["models/models.yml", "day: 2026-03-01", "day: 2026-03-02"],
  ];
  for (const [path, from, to] of edits)
    for (const dir of [theirs, ours])
      writeFileSync(join(dir, path), readFileSync(join(dir, path), "utf8").replace(from, to));
  const edited = [
    ...["metric.shop.twice", "model.shop.base", "model.shop.visits", "seed.shop.people", "snapshot.shop.names"],
    ...["source.shop.landing.clicks", "unit_test.shop.base.days", "unit_test.shop.users.from_seed_v2"],
  ];
  const direct = [...modified, "--indirect-selection", "empty"];
  expect(await ingotLs(...direct)).toEqual(edited);
  expect(await dbtAll(theirs, ls(...direct))).toEqual([edited]);
}, 600_000);
