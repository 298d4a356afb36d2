/** Random histories of a warehouse, after which a plain `run` must leave every table equal to its full rebuild. */
import { rmSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect } from "vitest";
import { duck, ingot, ingotOk, tempProject, writeFiles } from "../cli.js";
import type { Warehouse } from "../warehouse.js";
import { DAYS, dayAt, editions, modelFile, rebuildScript, sourceFiles, sourceTables } from "./project.js";

type Step =
  | { readonly change: string }
  | { readonly edit: string; readonly edition: number }
  | { readonly drop: string }
  | { readonly forget: true }
  | { readonly command: readonly string[]; readonly failAt?: number | undefined };

const day = fc.integer({ min: 0, max: DAYS - 1 }).map(dayAt);
const key = fc.constantFrom("1", "2", "3", "NULL");
const value = fc.integer({ min: 1, max: 9 });
const some = <T>(item: fc.Arbitrary<T>, minLength = 1) => fc.array(item, { minLength, maxLength: minLength + 3 });

// `$id` becomes a number that no other row has.
const insertEvents = (least: number) =>
  some(fc.tuple(day, key, value), least).map((rows) => ({
    change: `INSERT INTO events VALUES ${rows.map(([d, k, v]) => `($id, DATE '${d}', ${k}, ${v})`)}`,
  }));
const insertPayments = some(fc.tuple(day, key)).map((rows) => ({
  change: `INSERT INTO payments VALUES ${rows.map(([d, k]) => `($id, DATE '${d}', ${k})`)}`,
}));
const someEvents = fc.oneof(
  day.map((d) => `d = DATE '${d}'`),
  day.map((d) => `d >= DATE '${d}'`),
  key.map((k) => `k IS NOT DISTINCT FROM ${k}`),
  value.map((v) => `id % 9 = ${v - 1}`),
);
const assignment = fc.oneof(
  value.map((v) => `v = ${v}`),
  key.map((k) => `k = ${k}`),
  day.map((d) => `d = DATE '${d}'`),
);
const change = fc.oneof(
  insertEvents(1),
  insertPayments,
  someEvents.map((where) => ({ change: `DELETE FROM events WHERE ${where}` })),
  fc.tuple(assignment, someEvents).map(([set, where]) => ({ change: `UPDATE events SET ${set} WHERE ${where}` })),
  fc.tuple(key, value).map(([k, v]) => ({ change: `INSERT INTO names VALUES (${k}, 'n${v}')` })),
);

function stepsOver(models: readonly string[]): fc.Arbitrary<Step> {
  const name = fc.constantFrom(...models);
  const window = fc
    .tuple(fc.integer({ min: -1, max: DAYS }), fc.integer({ min: 1, max: 5 }))
    .map(([start, days]) => ["--start", dayAt(start), "--end", dayAt(start + days)]);
  const selection = fc.tuple(fc.constantFrom("", "+"), name, fc.constantFrom("", "+")).map((parts) => parts.join(""));
  const command = fc.oneof(
    fc.constantFrom(["run"], ["run", "--batch-size", "4"], ["run", "--full-refresh", "--batch-size", "5"]),
    window.map((bounds) => ["run", ...bounds]),
    selection.map((selector) => ["run", "--select", selector]),
    fc.tuple(selection, window).map(([selector, bounds]) => ["run", "--select", selector, ...bounds]),
    fc.tuple(name, window).map(([model, bounds]) => ["backbuild", model, ...bounds]),
  );
  const edit = name.chain((model) =>
    fc.nat({ max: editions[model].length - 1 }).map((edition) => ({ edit: model, edition })),
  );
  return fc.oneof(
    { weight: 5, arbitrary: change },
    { weight: 2, arbitrary: edit },
    { weight: 1, arbitrary: name.map((drop) => ({ drop })) },
    { weight: 1, arbitrary: fc.constant({ forget: true as const }) },
    { weight: 3, arbitrary: fc.record({ command }) },
    { weight: 2, arbitrary: fc.record({ command, failAt: fc.integer({ min: 0, max: 90 }) }) },
  );
}

/** Rounds of steps. The first starts with rows, and the tables are judged after each. */
export const histories = (models: readonly string[], rounds: number, steps: number): fc.Arbitrary<Step[][]> =>
  fc
    .tuple(
      insertEvents(10),
      insertPayments,
      fc.array(fc.array(stepsOver(models), { minLength: 1, maxLength: steps, size: "max" }), {
        minLength: 1,
        maxLength: rounds,
        size: "max",
      }),
    )
    .map(([events, payments, [first, ...rest]]) => [[events, payments, ...first], ...rest]);

/** What a narrow run may rightly refuse: to read an input that is not there, or to rebuild all of history. */
const fairRefusals = ["input-not-built", "needs-rebuild"];

export async function replay(warehouse: Warehouse, models: readonly string[], history: Step[][]): Promise<void> {
  const chosen = Object.fromEntries(models.map((name) => [name, 0]));
  const dir = tempProject({
    "ingot.yml": `targets:\n  dev: ${warehouse.target}\n`,
    ...sourceFiles(warehouse.schema),
    ...Object.assign({}, ...models.map((name) => modelFile(name, 0))),
  });
  const changes = sourceTables();
  let lastId = 0;
  await warehouse.execute(dir, ...sourceTables(warehouse.tableFormat));

  async function take(step: Step): Promise<void> {
    if ("change" in step) {
      const sql = step.change.replaceAll("$id", () => String(++lastId));
      changes.push(sql);
      await warehouse.execute(dir, sql);
    } else if ("edit" in step) {
      chosen[step.edit] = step.edition;
      writeFiles(dir, modelFile(step.edit, step.edition));
    } else if ("drop" in step) {
      const drop = (kind: string) => warehouse.execute(dir, `DROP ${kind} IF EXISTS ${step.drop}`);
      await drop("TABLE").catch(() => drop("VIEW"));
    } else if ("forget" in step) {
      rmSync(join(dir, ".ingot"), { recursive: true, force: true });
    } else {
      let sent = 0;
      const recover = step.failAt === undefined ? undefined : warehouse.fail(() => sent++ === step.failAt);
      const { json } = await ingot(dir, ...step.command, "--allow-column-removal", "--json").finally(recover);
      const errors = json.diagnostics.filter(({ severity }) => severity !== "warning");
      if (!recover) expect(errors.filter(({ code }) => !fairRefusals.includes(code))).toEqual([]);
    }
  }

  async function expectRebuild(): Promise<void> {
    const script = `${changes.join(";\n")};\n${rebuildScript(chosen)}`;
    const [expected] = await duck(
      ":memory:",
      `${script}; SELECT ${models.map(
        (name) => `{
          columns: (SELECT list(column_name ORDER BY column_index) FROM duckdb_columns() WHERE table_name = '${name}'),
          rows: (SELECT coalesce(list([*COLUMNS(*)]), []) FROM (SELECT CAST(COLUMNS(*) AS VARCHAR) FROM ${name}))
        } AS ${name}`,
      )}`,
    );
    const sorted = (rows: readonly unknown[]) => rows.map((row) => JSON.stringify(row)).sort();
    for (const name of models) {
      const { columns, rows } = expected[name];
      // Naming the columns by position checks their number and order too.
      const positions = columns.map((_, at) => `c${at}`);
      const stored = await warehouse.execute(
        dir,
        `SELECT ${positions.map((column) => `CAST(${column} AS STRING)`)} FROM (SELECT * FROM ${name}) AS t(${positions})`,
      );
      expect(sorted(stored), name).toEqual(sorted(rows));
    }
  }

  for (const round of history) {
    for (const step of round) await take(step);
    await ingotOk(dir, "run", "--allow-column-removal");
    await expectRebuild();
  }
  const { json } = await ingotOk(dir, "run", "--json");
  expect(json.models.filter(({ status }) => status !== "fresh")).toEqual([]);
}
