/**
 * Runs the files of tests/fixtures/scenarios. Each is a YAML list of small projects and what is done to them:
 *
 *   - id: own.seed
 *     right: The right result, in words.
 *     needs: [delta, spark]            # optional: the addon, a Spark server
 *     targets: [dev, lake, spark]      # optional: played once on each, which its commands and queries then go to
 *     slowOn: spark                    # optional: played there only with INGOT_TEST_ALL_SCENARIOS=1
 *     files: {path: text}              # without a project file, there are the targets dev, lake and spark
 *     steps:
 *       - sql: ...                     # plain DuckDB on dev.duckdb, or on `db`
 *       - load: ...                    # plain DuckDB on origin.duckdb, whose sources are then copied to the target
 *       - spark: [statements]          # as another client; the last one's rows must match `says`
 *       - write: {path: text}
 *       - sh: ...                      # bash, which has `ingot`; it must exit 0
 *       - ingot: [run]                 # exits 0, or `exit`; its output matches `says` and not `never`; `env`
 *       - {equals: table, oracle: SQL} # the same rows, by plain DuckDB
 *       - {query: SQL, rows: [...]}    # what `ingot query` gives, on `target`
 *
 * In every string, @DIR@ is the project's folder, @PORT@ Spark's port, and @SCHEMA@ a schema of the scenario's own.
 */
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { load } from "js-yaml";
import { describe, expect, test } from "vitest";
import { duck, exceptAllBothWays, ingotBin, ingotOk, ingotWith, repoRoot, tempProject, writeFiles } from "./cli.js";
import { sparkTarget } from "./spark.js";

const folder = join(repoRoot, "tests/fixtures/scenarios");
const projectFile = /(^|\/)(ingot\.yml|smelt\.yml|dbt_project\.yml|pipeline\.ya?ml|pb_project\.yaml)$/;
const { transport, host, port } = sparkTarget("case");
const defaultProject = `name: cases
targets:
  dev: {type: duckdb, database: dev.duckdb, schema: main}
  origin: {type: duckdb, database: origin.duckdb, schema: main}
  lake: {type: delta, path: @LAKE@, schema: main}
  spark: {type: spark, transport: ${transport}, host: ${host}, port: @PORT@, schema: @SCHEMA@, connect_timeout: 90}
`;

function expectText(text: string, { says, never }) {
  if (says) expect(text).toMatch(new RegExp(says, "is"));
  if (never) expect(text).not.toMatch(new RegExp(never, "is"));
}

async function shell(dir: string, script: string) {
  const define = /\bingot /.test(script) ? `ingot() { "${process.execPath}" "${await ingotBin()}" "$@"; }\n` : "";
  await promisify(execFile)("bash", ["-c", define + script], { cwd: dir }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
}

async function perform(dir: string, step) {
  const database = join(dir, step.db ?? "dev.duckdb");
  const target = step.target ? ["--target", step.target] : [];
  if (step.sql) await duck(database, step.sql);
  else if (step.load) {
    await duck(join(dir, "origin.duckdb"), step.load);
    await ingotOk(dir, "copy", "--from", "origin", "--to", step.target ?? "dev");
  } else if (step.write) writeFiles(dir, step.write);
  else if (step.sh) await shell(dir, step.sh);
  else if (step.spark) {
    const rows = await (await import("./spark.js")).onSpark(...step.spark);
    expectText(rows.map((row) => row.join("\t")).join("\n"), step);
  } else if (step.ingot) {
    const { code, stdout, stderr } = await ingotWith({ env: step.env }, dir, ...step.ingot.map(String), ...target);
    expect(code, stderr + stdout).toBe(step.exit ?? 0);
    expectText(stdout + stderr, step);
  } else if (step.equals) expect(await exceptAllBothWays(database, `FROM ${step.equals}`, step.oracle)).toEqual([]);
  else if (step.query) {
    expect((await ingotOk(dir, "query", "--format", "json", ...target, step.query)).json).toEqual(step.rows);
  } else throw new Error(`Unknown step ${JSON.stringify(step)}`);
}

const hasProject = ({ files = {} }) => Object.keys(files).some((path) => projectFile.test(path));

async function play(scenario, lake = "lake") {
  const dir = tempProject();
  const schema = `case_${randomBytes(4).toString("hex")}`;
  const { files, steps } = JSON.parse(
    JSON.stringify({
      ...scenario,
      files: { ...(!hasProject(scenario) && { "ingot.yml": defaultProject }), ...scenario.files },
    })
      .replaceAll("@DIR@", dir)
      .replaceAll("@LAKE@", lake)
      .replaceAll("@SCHEMA@", schema)
      .replaceAll("@PORT@", String(port || 10_000)),
  );
  writeFiles(dir, files);
  try {
    for (const [index, step] of steps.entries()) {
      await perform(dir, { target: scenario.target, ...step }).catch((error) => {
        error.message = `${scenario.right}\nStep ${index + 1}: ${error.message}`;
        throw error;
      });
    }
  } finally {
    if (scenario.needs?.includes("spark")) await (await import("./spark.js")).dropSchemas(schema);
  }
}

const needsOn = { dev: [], lake: ["delta"], spark: ["spark"] };

const onEachTarget = (scenario) =>
  scenario.targets
    ?.filter((target) => process.env.INGOT_TEST_ALL_SCENARIOS || target !== scenario.slowOn)
    .map((target) => ({
      ...scenario,
      id: `${scenario.id} on ${target}`,
      target,
      needs: needsOn[target],
    })) ?? scenario;

const suiteOf = ({ needs = [] }) => (needs.includes("spark") ? "spark" : needs.includes("delta") ? "native" : "local");

/** Declares a test for each scenario that belongs in this suite. `files` lets two test files share the work. */
export function scenarios(suite: "local" | "native" | "spark", files = /./): void {
  for (const file of readdirSync(folder).filter((name) => files.test(name))) {
    const all = load(readFileSync(join(folder, file), "utf8"));
    const chosen = all.flatMap(onEachTarget).filter((scenario) => suiteOf(scenario) === suite);
    if (chosen.length > 0) {
      describe(file, { concurrent: suite === "spark" }, () => {
        for (const scenario of chosen) test(scenario.id, { concurrent: suite === "spark" }, () => play(scenario));
      });
    }
  }
}

/** Plays those of the delta target that never look into its folder, each on the lake that `newLake` gives. */
export function scenariosOnLake(newLake: () => string): void {
  for (const file of readdirSync(folder)) {
    for (const scenario of load(readFileSync(join(folder, file), "utf8")).flatMap(onEachTarget)) {
      const looksIn = hasProject(scenario) || /lake\/|"sh"/.test(JSON.stringify(scenario));
      if (suiteOf(scenario) === "native" && !looksIn) test(scenario.id, () => play(scenario, newLake()));
    }
  }
}
