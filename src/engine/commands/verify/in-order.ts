/**
 * The rows of a model that reads itself, from the definition alone: each partition is what the plain query gives
 * for it over all earlier rows. It narrows no read and asks no planner, since this is what those are held against.
 */

import type { Transaction } from "../../../backends/backend.js";
import { failure, present } from "../../../core/diagnostic.js";
import { sameFingerprint } from "../../../core/fingerprint.js";
import { conform, derived, emptyQuery, selectAll, unionAll } from "../../../core/ir/build.js";
import { rowInWindows, standIn } from "../../../core/ir/clock.js";
import type { Query, Scan } from "../../../core/ir/nodes.js";
import { mapScans, scansOf } from "../../../core/ir/walk.js";
import { limits } from "../../../core/limits.js";
import type { Edge } from "../../../core/plan/unit.js";
import { dirtiedBy } from "../../../core/plan/unit.js";
import {
  type Clock,
  countPartitions,
  floorTo,
  formatInstant,
  type Instant,
  partitionAt,
  stepPartitions,
  type Window,
} from "../../../core/time.js";
import type { Field } from "../../../core/types.js";

/** Partitions that are taken as they are stored. */
export interface History {
  readonly starts: readonly Instant[];
  within(windows: readonly Window[]): Query;
}

export interface SelfReading {
  readonly name: string;
  /** Over all of history, with the views that have no clock inlined. */
  readonly query: Query;
  readonly columns: readonly Field[];
  readonly clock: Clock;
  readonly history: History;
  /** The SQL does not say where rows that carry themselves forward end. By convention, it is as far as these inputs reach. */
  readonly bounded: readonly Edge[];
  /** Puts the rows that are to be read in place of a query's inputs. */
  over(query: Query): Query;
}

/** Every statement reads all the earlier pieces, so this many are staged again as one. */
const MAX_PIECES = 16;

export const unionOf = (columns: readonly Field[], queries: readonly Query[]): Query => {
  const none = emptyQuery(columns);
  return queries.length === 0 ? none : unionAll([none, ...queries], columns);
};

const isClockedInput = ({ bounded }: SelfReading, { input, clock }: Scan): boolean =>
  clock !== undefined && bounded.some((edge) => edge.input === input);

function plain(model: SelfReading, earlier: readonly Query[]): Query {
  const own = unionOf(model.columns, earlier);
  const query = mapScans(model.query, (scan) => (scan.input === model.name ? standIn(scan, own) : scan));
  return conform(model.over(query), model.columns);
}

function plainAt(model: SelfReading, earlier: readonly Query[], start: Instant): Query {
  const from = derived(plain(model, earlier), "plain");
  return selectAll(from, rowInWindows(from, model.clock, [partitionAt(start, model.clock.grain)]));
}

async function partitionsOf(transaction: Transaction, query: Query, clock: Clock | undefined): Promise<Instant[]> {
  return [...(await transaction.fingerprint(query, { clock, countOnly: true })).partitions.keys()];
}

/** For each partition of each input, the last of the model's own that it reaches. */
async function inputPartitions(transaction: Transaction, model: SelfReading): Promise<Instant[]> {
  const scans = scansOf(model.query).filter((scan) => isClockedInput(model, scan));
  const found: Instant[][] = [];
  for (const scan of new Map(scans.map((each) => [each.input, each])).values()) {
    const starts = await partitionsOf(transaction, model.over(selectAll(scan)), scan.clock);
    const grain = scan.clock?.grain ?? model.clock.grain;
    const edge = present(
      model.bounded.find(({ input }) => input === scan.input),
      "edge",
    );
    const reached = starts.flatMap((start) => dirtiedBy(edge, [partitionAt(start, grain)]));
    found.push(reached.map(({ end }) => floorTo(end - 1, model.clock.grain)));
  }
  return found.flat();
}

/** The partition would be the same if no input with a clock had a row. */
async function isOnlyCarried(
  transaction: Transaction,
  model: SelfReading,
  earlier: readonly Query[],
  { start, rows }: { readonly start: Instant; readonly rows: Query },
): Promise<boolean> {
  const query = mapScans(model.query, (scan) =>
    isClockedInput(model, scan) ? standIn(scan, emptyQuery(scan.columns)) : scan,
  );
  const carried = await transaction.fingerprint(plainAt({ ...model, query }, earlier, start));
  return sameFingerprint(carried.unplaced, (await transaction.fingerprint(rows)).unplaced);
}

function refuseLongCarry({ name, query, clock }: SelfReading, gap: Window): void {
  if (countPartitions(gap, clock.grain) <= limits.partitions) return;
  throw failure({
    code: "too-many-partitions",
    span: query.span,
    message: `${name} would carry its rows from ${formatInstant(gap.start)} to ${formatInstant(gap.end)}; the limit is ${limits.partitions} partitions.`,
    help: "Use a coarser granularity, or filter out stray dates.",
  });
}

const firstAfter = (starts: readonly Instant[], after: Instant): Instant | undefined =>
  starts.reduce<Instant | undefined>((first, at) => (at > after && at < (first ?? Infinity) ? at : first), undefined);

export async function inOrder(transaction: Transaction, model: SelfReading): Promise<Query> {
  const { columns, clock, history } = model;
  const withRows = async (earlier: readonly Query[]): Promise<Instant[]> => [
    ...history.starts,
    ...(await partitionsOf(transaction, plain(model, earlier), clock)),
  ];
  const seeded = await withRows([]);
  const fed = new Set([...seeded, ...(await inputPartitions(transaction, model))]);
  const last = [...fed].reduce((a, b) => Math.max(a, b), -Infinity);

  let earlier: Query[] = [];
  let start = firstAfter(seeded, -Infinity);
  while (start !== undefined) {
    const rows = await transaction.stage(
      history.starts.includes(start)
        ? history.within([partitionAt(start, clock.grain)])
        : plainAt(model, earlier, start),
    );
    if ((await transaction.fingerprint(rows, { countOnly: true })).unplaced.rows === 0) {
      start = firstAfter(await withRows(earlier), start);
      continue;
    }
    if (start > last && (await isOnlyCarried(transaction, model, earlier, { start, rows }))) break;
    if (!fed.has(start))
      refuseLongCarry(model, { start: Math.min(start, last), end: firstAfter([...fed], start) ?? start });
    earlier.push(rows);
    if (earlier.length >= MAX_PIECES) earlier = [await transaction.stage(unionOf(columns, earlier))];
    start = stepPartitions(start, clock.grain, 1);
  }
  return unionOf(columns, earlier);
}
