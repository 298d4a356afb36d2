/** Runs one test on its mocked inputs. */

import { flatName } from "../../../core/address.js";
import { IngotError } from "../../../core/diagnostic.js";
import { bindColumns, emptyQuery, outputsOf, selectAll } from "../../../core/ir/build.js";
import { encoded } from "../../../core/ir/clock.js";
import type { Query } from "../../../core/ir/nodes.js";
import { asVersions } from "../../../core/maintain/load/scd2.js";
import type { UnitTest } from "../../../core/model/assertions.js";
import { loadMethodOf } from "../../../core/model/history.js";
import { isInteger, isTemporal, sameName, types } from "../../../core/types.js";
import type { Finding } from "../../checks/result.js";
import { type RowDiff, sameRows } from "../../rows/row-diff.js";
import type { Workspace } from "../../workspace.js";
import { Scratch } from "../verify/rebuild.js";
import { type Bench, benchFor, type Input } from "./bench.js";
import { type Expectation, expectationOf } from "./expectation.js";
import { randomValue, typedRows } from "./mock-rows.js";

export interface Trial {
  /** Also feeds the mock rows to the engine one partition at a time. On Spark this needs write access. */
  readonly incremental?: boolean | undefined;
  /** Of the random values in omitted columns, and of the order of arrival. */
  readonly seed?: number | undefined;
}

const DEFAULT_SEED = 1;

/** However often it is read, it is printed once. */
function shared(name: string, query: Query): Query {
  const cte = { name: flatName(name), query };
  return selectAll({ kind: "cte", cte, alias: cte.name, columns: bindColumns(outputsOf(query)), span: query.span });
}

/** `draw` picks the random values of omitted columns; without one they are NULL. */
function rowsOf({ scan, rows, omitted }: Input, draw: readonly number[] | undefined): Query {
  if (!rows) return emptyQuery(scan.columns);
  return typedRows(rows, scan.columns, ({ name, type }, row) => {
    if (!draw || !omitted.some((column) => sameName(column, name))) return null;
    const key = [...draw, scan.input, name, row];
    if (isTemporal(type) || !scan.clock || !sameName(name, scan.clock.column)) return randomValue(type, key);
    const day = String(randomValue(types.DATE, key));
    return isInteger(type) ? String(encoded(Date.parse(day), scan.clock)) : day;
  });
}

/** Each model's SQL over all of its inputs at once. Nothing is written. */
async function whole(
  { ws, query, models }: Bench,
  rows: ReadonlyMap<string, Query>,
  expect: Expectation,
): Promise<RowDiff> {
  const backend = await ws.backend();
  return backend.transaction(async (transaction) => {
    const scratch = new Scratch(ws, transaction);
    for (const [name, given] of rows) scratch.provide(name, shared(name, given));
    for (const model of models) {
      const computed = await scratch.rebuild(model, false);
      const method = loadMethodOf(model);
      const stored = method?.kind === "scd2" ? await asVersions({ compiled: ws, model }, method, computed) : computed;
      scratch.provide(model.name, shared(model.name, stored));
    }
    return expect({ backend, transaction, query: scratch.over(query) });
  });
}

/** What the test leaves unsaid, which is where a surprise usually comes from. */
function hints({ inputs }: Bench, { omitted }: UnitTest, seed: number): string {
  const empty = inputs.flatMap(({ scan, rows }) => (rows ? [] : scan.input));
  const filled = inputs.flatMap(({ scan, omitted: names }) =>
    names.length > 0 ? `${scan.input} (${names.join(", ")})` : [],
  );
  const held = omitted === "null" ? "NULL" : `random values, with --seed ${seed}`;
  return [
    ...(empty.length > 0 ? [`\nInputs without a mock were empty: ${empty.join(", ")}.`] : []),
    ...(filled.length > 0 ? [`\nOmitted columns held ${held}: ${filled.join("; ")}.`] : []),
  ].join("");
}

export async function runTest(
  ws: Workspace,
  test: UnitTest,
  { incremental, seed = DEFAULT_SEED }: Trial,
): Promise<Finding> {
  const { name, span, omitted } = test;
  const bench = await benchFor(ws, test);
  const expect = await expectationOf(bench.ws, test, bench.query);
  const caseOf = (index: number): ReadonlyMap<string, Query> =>
    new Map(
      bench.inputs.map((input) => [input.scan.input, rowsOf(input, omitted === "null" ? undefined : [seed, index])]),
    );
  const failed = (diff: RowDiff, message: string, help: string): Finding => ({
    status: "failed",
    diff,
    diagnostics: [{ code: "test-failed", span, message, help: help + hints(bench, test, seed) }],
  });

  async function evaluate(): Promise<Finding> {
    const cases = omitted !== "null" && bench.inputs.some((input) => input.omitted.length > 0) ? omitted.cases : 1;
    for (let index = 0; index < cases; index++) {
      const diff = await whole(bench, caseOf(index), expect);
      if (!sameRows(diff))
        return failed(diff, `Test ${name} does not give the expected rows.`, "Correct the model or the expected rows.");
    }
    if (!incremental || bench.models.length === 0) return { status: "passed" };
    return (await import("./feed.js")).feed(bench, {
      rows: caseOf(0),
      seed,
      async inspect(result, arrivals): Promise<Finding> {
        const diff = await expect(result);
        if (sameRows(diff)) return { status: "passed", arrivals };
        const message = `Test ${name} passes on all of its rows at once, and fails when they arrive one partition at a time.`;
        const help =
          "The mock rows break something that is taken on trust: an assumption that `ingot explain` lists, or what a mocked model's own SQL guarantees.";
        return { ...failed(diff, message, help), arrivals };
      },
    });
  }

  return evaluate().catch((error: unknown) => {
    if (!(error instanceof IngotError)) throw error;
    throw new IngotError(error.diagnostics.map((each) => ({ ...each, help: each.help + hints(bench, test, seed) })));
  });
}
