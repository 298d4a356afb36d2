/** Plays a history through the command line, and judges each step. */
import { cpSync, existsSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect } from "vitest";
import { duck, type Ran, writeFiles } from "../cli.js";
import type { Warehouse } from "../warehouse.js";
import { expectSameRows, ModelFailure, told } from "./blame.js";
import type { History, Step } from "./history.js";
import { fellBack, type Outcome, preferIncrements, Tally } from "./methods.js";
import { Oracle } from "./oracle.js";
import { Stage } from "./stage.js";

type StepOf<Kind> = Extract<Step, { kind: Kind }>;

/** What a narrow command may rightly refuse. */
const fairRefusals = ["input-not-built", "needs-rebuild"];

const consent = "--allow-column-removal";

const storedNames = ({ models }: Stage): string[] =>
  [...models.values()].flatMap(({ name, stored }) => (stored ? name : []));

function succeeded(ran: Ran): Ran {
  expect(ran.code, ran.stderr + ran.stdout).toBe(0);
  return ran;
}

async function expectRebuild(stage: Stage, dir = stage.dir): Promise<void> {
  const names = storedNames(stage);
  const expected = await stage.rebuilt(names);
  expectSameRows(names, await stage.stored(names, dir), expected, dir);
}

/** Judges a command that met no fault, and counts its methods if it was free to take any increment. */
function noteMethods(stage: Stage, args: readonly string[], outcomes: readonly Outcome[] = []): void {
  const hidden = outcomes.find(fellBack);
  if (hidden) throw new ModelFailure(hidden.name, `was rebuilt: ${hidden.why}`);
  if (stage.isBuilt && preferIncrements.every((flag) => args.includes(flag))) stage.tally.add(outcomes);
}

async function run(stage: Stage, flags: readonly string[]): Promise<void> {
  const ran = await stage.ingot(["run", ...flags, consent, "--json"]);
  const { models, diagnostics } = ran.json;
  const failed = models?.find(({ status }) => status === "failed");
  if (failed) throw new ModelFailure(failed.name, `failed: ${JSON.stringify([failed, diagnostics], null, 1)}`);
  succeeded(ran);
  noteMethods(stage, flags, models);
  stage.isBuilt = true;
  await expectRebuild(stage);
}

async function command(stage: Stage, { args, fault }: StepOf<"command">): Promise<void> {
  const { json } = await stage.ingot([...args, ...(args[0] === "promote" ? [] : [consent]), "--json"], fault);
  const errors = (json.diagnostics ?? []).filter(({ severity }) => severity !== "warning");
  // An environment that is behind the project has nothing to promote.
  const fair = [...fairRefusals, ...(args[0] === "promote" && stage.isBehind ? ["not-built"] : [])];
  expect(errors.filter(({ code }) => (fault ? code === "internal-error" : !fair.includes(code)))).toEqual([]);
  stage.isBehind = errors.length > 0;
  if (!fault && args[0] !== "promote") noteMethods(stage, args, json.models);
}

async function printedRun(stage: Stage, { flags = [] }: StepOf<"printed-run">): Promise<void> {
  const { stdout } = succeeded(await stage.ingot(["run", "--dry-run", "--show-sql", ...flags, consent]));
  const copy = join(stage.dir, ".copy");
  rmSync(copy, { recursive: true, force: true });
  writeFiles(copy, { "printed.txt": stdout });
  for (const file of ["dev.duckdb", "dev.duckdb.wal"])
    if (existsSync(join(stage.dir, file))) cpSync(join(stage.dir, file), join(copy, file));
  await duck(join(copy, "dev.duckdb"), `${stdout}\n;SELECT 1`);
  await run(stage, flags);
  await expectRebuild(stage, copy);
}

/** A view's rows change with its inputs, so for a view this is only the fact that it is one. */
async function heldBy(stage: Stage, name: string): Promise<unknown> {
  await stage.flush();
  const [[type] = []] = await stage.warehouse.execute(
    stage.dir,
    `SELECT table_type FROM information_schema.tables
     WHERE table_catalog = current_database() AND table_schema = 'main' AND table_name = '${name}'`,
  );
  return type === "BASE TABLE" ? stage.stored([name]) : (type ?? []);
}

async function checkedBuild(stage: Stage, { model, offending }: StepOf<"checked-build">): Promise<void> {
  const query = `SELECT * FROM ${model} WHERE ${offending}`;
  const before = await heldBy(stage, model);
  writeFiles(stage.dir, { "tests/guard.sql": `ingot.check guard AS (${query})` });
  const ran = await stage.ingot(["build", consent]);
  rmSync(join(stage.dir, "tests"), { recursive: true });
  await stage.rebuilt([]);
  if ((await stage.oracle.rows(query)).length === 0) {
    succeeded(ran);
    return expectRebuild(stage);
  }
  expect([ran.code, ran.stdout + ran.stderr]).toEqual([1, expect.stringMatching(/failed.*guard/)]);
  expect(await heldBy(stage, model), `${model} after its check failed`).toEqual(before);
}

async function seed(stage: Stage, { rows }: StepOf<"seed">): Promise<void> {
  const { dir, oracle } = stage;
  stage.isBehind = true;
  writeFiles(dir, { "seeds/rates.csv": `k,v\n${rows.map((row) => `${row.join(",")}\n`).join("")}` });
  const values = rows.map(([k, v]) => `(${k}, ${v})`);
  await oracle.rows(`CREATE OR REPLACE TABLE seeds.rates AS FROM (VALUES ${values}) AS r(k, v)`);
}

async function rerun(stage: Stage, { flags = [] }: StepOf<"rerun">): Promise<void> {
  const { json } = succeeded(await stage.ingot(["run", ...flags, "--json"]));
  expect(json.models.filter(({ status }) => status !== "fresh")).toEqual([]);
}

const actions: { [Kind in Step["kind"]]: (stage: Stage, step: StepOf<Kind>) => unknown } = {
  change: (stage, { sql }) => stage.change(sql),
  seed,
  edit: (stage, { model }) => stage.edit(model),
  tamper: ({ warehouse, dir }, { sql }) => warehouse.execute(dir, sql).catch(() => {}),
  "forget-caches": ({ dir }) => rmSync(join(dir, ".ingot"), { recursive: true, force: true }),
  command,
  run: (stage, { flags }) => run(stage, flags),
  "printed-run": printedRun,
  "checked-build": checkedBuild,
  rerun,
  verify: async (stage) => succeeded(await stage.ingot(["verify"])),
};

/** A failure tells the history up to the step that failed, and ends with `advice`. Methods go to `tally`. */
export async function replay(warehouse: Warehouse, history: History, advice = "", tally = new Tally()): Promise<void> {
  const { sources, models, steps } = history;
  // Every commit waits for the disk, unless that is memory.
  const dir = realpathSync(mkdtempSync(join(existsSync("/dev/shm") ? "/dev/shm" : tmpdir(), "ingot-history-")));
  const stage = new Stage(dir, warehouse, await Oracle.open(), sources, tally, history.asDbt);
  let taken = 0;
  try {
    await stage.setUp(models);
    for (const step of steps) {
      taken++;
      await actions[step.kind](stage, step);
    }
  } catch (error) {
    const culprit = error instanceof ModelFailure ? error.model : undefined;
    error.message += `\n\n${told({ sources, models, steps: steps.slice(0, taken) }, culprit)}\n\n${advice}`;
    throw error;
  } finally {
    await stage.oracle.close();
    if (process.env.INGOT_HISTORY_KEEP) console.log(`Kept ${dir}`);
    else rmSync(dir, { recursive: true, force: true });
  }
}
