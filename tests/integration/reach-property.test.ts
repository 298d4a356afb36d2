/** Random models on real data. INGOT_REACH_SEEDS=2000 tries more of them, from INGOT_REACH_FIRST_SEED on. */
import type { DuckDBConnection } from "@duckdb/node-api";
import { beforeAll, expect, test } from "vitest";
import { or, outputsOf, ref, scan, selectAll } from "../../src/core/ir/build.js";
import { mapScans } from "../../src/core/ir/walk.js";
import type { Analysis, Subject } from "../../src/core/reach/analysis.js";
import { analyze } from "../../src/core/reach/analyze.js";
import { breaksLink } from "../../src/core/reach/breaches.js";
import { exportsOf } from "../../src/core/reach/exports.js";
import { type Grain, overlaps, partitionAt, partitionsIn, stepPartitions, type Window } from "../../src/core/time.js";
import { printQuery } from "../../src/dialects/duckdb/print.js";
import { randomModel } from "../support/random-models.js";
import { countRows, runWhole, subjectOf, tables, wrongWindows } from "../support/reach.js";
import { database } from "../support/sql.js";

const count = Number(process.env.INGOT_REACH_SEEDS ?? 40);
const first = Number(process.env.INGOT_REACH_FIRST_SEED ?? 0);
const seeds = Array.from({ length: count }, (_, offset) => first + offset);

let connection: DuckDBConnection;
beforeAll(async () => {
  connection = await database(`SET threads = 1; ${tables(first, 320)}`);
});

/** Partitions that hold rows, one that may not, and a run of several. */
async function windowsToTry(seed: number, grain: Grain): Promise<Window[]> {
  const sample = `SELECT epoch_ms(p::TIMESTAMP) FROM whole WHERE p IS NOT NULL ORDER BY hash(p, ${seed}) LIMIT 1`;
  const held = (await connection.runAndReadAll(sample)).getRows().map(([start]) => partitionAt(Number(start), grain));
  const { start } = partitionAt(Date.UTC(2023, 11, 25 + (seed % 70), seed % 24), grain);
  return [...held, { start, end: stepPartitions(start, grain, 1 + (seed % 3)) }];
}

function rowsThatBreakExports(subject: Subject): Promise<number> {
  const rows = scan({ kind: "table", schema: "main", name: "whole" }, outputsOf(subject.query));
  const { summary, assumed } = exportsOf(subject);
  const links = [...summary.links, ...assumed.map(({ link }) => link)];
  const breaks = links.map((link) => breaksLink(ref(rows.columns[link.x]), ref(rows.columns[link.y]), link));
  return countRows(connection, printQuery(selectAll(rows, or(breaks))));
}

/** No run would build it on these tables. */
async function isStopped({ refusals, assumptions }: Analysis): Promise<boolean> {
  if (refusals.length > 0) return true;
  for (const { breaches } of assumptions)
    if (breaches && (await countRows(connection, printQuery(breaches())))) return true;
  return false;
}

/** An input partition dirties exactly the output partitions that read it. */
function expectMapsToAgree({ references }: Analysis, grain: Grain, [window]: Window[]): void {
  const own = partitionAt(window.start, grain);
  for (const { scan, reach } of references) {
    if (!reach || !scan.clock) continue;
    const read = reach.reads(own);
    const { grain: theirs } = scan.clock;
    const edges = [read.start, read.end].flatMap((edge) =>
      [edge - 1, edge].map((instant) => partitionAt(instant, theirs)),
    );
    for (const input of edges) {
      expect(partitionsIn(reach.dirties(input), grain).includes(own.start)).toBe(overlaps(read, input));
    }
  }
}

test("whatever is accepted equals the plain query run whole, and what it exports holds", { timeout: 0 }, async () => {
  let accepted = 0;
  for (const seed of seeds) {
    const { sql, plain, clock } = randomModel(seed);
    const subject = await subjectOf(connection, sql, clock);
    const analysis = analyze(subject);
    if (await isStopped(analysis)) continue;
    accepted++;
    await runWhole(connection, plain);
    const windows = await windowsToTry(seed, clock.grain);
    const place = `seed ${seed}, by ${clock.grain}:\n${sql}\n`;
    expect.soft(await wrongWindows(connection, clock, analysis.narrow, windows), place).toEqual([]);
    expect.soft(await rowsThatBreakExports(subject), place).toBe(0);
    expectMapsToAgree(analysis, clock.grain, windows);
  }
  if (process.env.INGOT_REACH_SEEDS) console.log(`${accepted} of ${count} models were accepted and compared.`);
  expect(accepted).toBeGreaterThan(count / 3);
});

test.each(["start", "end"] as const)("the comparison fails when reads lose a partition at their %s", async (edge) => {
  const outcomes: boolean[] = [];
  for (let seed = 0; outcomes.length < 10; seed++) {
    const { sql, plain, clock } = randomModel(seed);
    const analysis = analyze(await subjectOf(connection, sql, clock));
    if (clock.grain !== "day" || (await isStopped(analysis))) continue;
    const tooNarrow: Analysis["narrow"] = (windows) =>
      mapScans(analysis.narrow(windows), (read) => {
        const step = (window: Window) =>
          stepPartitions(window[edge], read.clock?.grain ?? "day", edge === "start" ? 1 : -1);
        return { ...read, within: read.within?.map((window) => ({ ...window, [edge]: step(window) })) };
      });
    await runWhole(connection, plain);
    outcomes.push((await wrongWindows(connection, clock, tooNarrow, await windowsToTry(seed, clock.grain))).length > 0);
  }
  // The rest have no row at that edge of the two windows that are tried.
  expect(outcomes.filter(Boolean).length).toBeGreaterThanOrEqual(5);
});
