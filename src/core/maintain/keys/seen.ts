/**
 * An input that keeps no log cannot give the old values of its changed rows. So its reader keeps a helper table of what
 * it has seen: for each row, the columns that its links need, and a hash of all that it reads.
 */
import { present } from "../../diagnostic.js";
import { addFingerprints, digest, type Fingerprint, sameFingerprint } from "../../fingerprint.js";
import { bindColumns, columnNamed, compare, emptyQuery, literal, outputsOf, scan, selectAll } from "../../ir/build.js";
import { aggregate, countOf, select, sumOf } from "../../ir/compose.js";
import type { Expr, Query, Scan } from "../../ir/nodes.js";
import { fingerprintHash } from "../../ir/row-hash.js";
import type { Abilities } from "../../model/abilities.js";
import type { Plan, Planner } from "../../plan/plan.js";
import { writing } from "../../plan/plan.js";
import { companionTable, type TableName } from "../../relation.js";
import type { Content } from "../../state/content.js";
import { contentTotal, differingPartitions, unsharedParts, wholeDigest } from "../../state/content.js";
import { blankState, type TableState } from "../../state/table.js";
import { codingKey, type Window, windowsOf } from "../../time.js";
import { type Field, findNamed, types } from "../../types.js";
import type { Situation } from "../situation.js";
import { hasChange, type InputState } from "../staleness.js";
import { inChangedBuckets, type Serial, serialIn } from "./buckets.js";
import { FEW_ROWS } from "./cost.js";
import { HASH, type Patch, patchBetween, patching } from "./difference.js";
import { ask } from "./numbers.js";
import { intactState } from "./recall.js";
import { asFingerprint, canHash, hashIn, type Watch, wholeScan } from "./watch.js";

export interface Seen {
  readonly watch: Watch;
  readonly role: string;
  readonly table: TableName;
  /** The target can hash all of the input's columns, and not only those that are read. */
  readonly hashesAll: boolean;
  readonly hasRowIds: boolean;
  /** Changes with what its rows are made of. */
  readonly code: string;
}

/** `at` is the input's place among those of the owner. */
export function seenOf(owner: TableName, watch: Watch, at: number, abilities: Abilities): Seen {
  const { scan, read, held } = watch;
  const role = `seen_${at + 1}`;
  return {
    watch,
    role,
    hashesAll: canHash(abilities, scan.columns),
    hasRowIds: abilities.isDatabase,
    table: companionTable(owner, role),
    code: digest([scan.input, scan.clock?.column, scan.clock?.grain, read, held, ...codingKey(scan.clock)]),
  };
}

/** With the clock too, so that only the partitions that differ are compared. */
function rowsOf({ watch }: Seen, from: Scan, where?: Expr): Query {
  const kept = from.columns.filter(
    ({ name }) => findNamed(watch.held, name) || findNamed(from.columns, from.clock?.column ?? "")?.name === name,
  );
  const items = kept.map(({ name }) => ({ name, expr: columnNamed(from, name) }));
  return select([...items, { name: HASH, expr: hashIn(from, watch) }], from, { where });
}

const rowsNow = (seen: Seen, within?: readonly Window[]): Query => rowsOf(seen, { ...wholeScan(seen.watch), within });

/** Its record, if the table is as that says. The record's `content` is what the input held. */
export async function recallSeen(situation: Situation, { table, code }: Seen): Promise<TableState | undefined> {
  const state = await intactState(situation, table);
  return state?.whole?.code === code ? state : undefined;
}

/** With more separate windows than this, one pass over everything is quicker than their filter. */
const MOST_WINDOWS = 100;

async function windowsBetween({ state }: Situation, { clock, content: before }: TableState, now: InputState) {
  if (!clock || now.pending === "all" || now.pending?.size || !sameFingerprint(before.unplaced, now.content.unplaced))
    return undefined;
  await state.read([...unsharedParts(before, now.content), ...unsharedParts(now.content, before)]);
  const windows = windowsOf(differingPartitions(before, now.content), clock.grain);
  return windows.length > 0 && windows.length <= MOST_WINDOWS ? windows : undefined;
}

const hashOf = (values: readonly Expr[]): Expr => present(values.at(-1));

/** DuckDB numbers a table's rows in the order of their insertion. */
const ROW_ID: Field = { name: "rowid", type: types.BIGINT };

/** A column that is higher in new rows than in any old one, if there is one, with its highest old value. */
type Rising = Pick<Serial, "column" | "highest">;

async function* byInsertion(situation: Situation, seen: Seen, gained: number): Planner<Rising | undefined> {
  const { relation, columns } = seen.watch.scan;
  if (!seen.hasRowIds || relation.kind !== "table" || findNamed(columns, ROW_ID.name)) return undefined;
  if ((await situation.describe(relation))?.kind !== "table") return undefined;
  const from = scan(relation, [ROW_ID]);
  const [[last] = []] =
    (yield* ask([{ from, values: [aggregate("max", [columnNamed(from, ROW_ID.name)], ROW_ID.type)] }])) ?? [];
  return last === undefined ? undefined : { column: ROW_ID, highest: last - BigInt(gained) };
}

/**
 * A table often just gains rows, which come last or have a higher key than any before. If those account for all of the
 * change in its fingerprint, they are the change, and no other row need be read.
 */
async function* appended(
  seen: Seen,
  before: Fingerprint,
  after: Fingerprint,
  rising: Rising | undefined,
): Planner<Query | undefined> {
  if (!rising) return undefined;
  const { column, highest } = rising;
  const { columns } = seen.watch.scan;
  function higher(): { readonly from: Scan; readonly where: Expr } {
    const all = findNamed(columns, column.name) ? columns : [...columns, column];
    const from = { ...wholeScan(seen.watch), columns: bindColumns(all) };
    return { from, where: compare(">", columnNamed(from, column.name), literal(String(highest), column.type)) };
  }
  const [asked, { from, where }] = [higher(), higher()];
  const hash = fingerprintHash(columns.map(({ name }) => columnNamed(asked.from, name)));
  const [found] = (yield* ask([{ ...asked, values: [countOf(), sumOf(hash)] }])) ?? [];
  return found && sameFingerprint(addFingerprints(before, asFingerprint(found)), after)
    ? rowsOf(seen, from, where)
    : undefined;
}

export async function* compareWithSeen(
  situation: Situation,
  seen: Seen,
  state: TableState,
  now: InputState,
): Planner<Patch | undefined> {
  const within = await windowsBetween(situation, state, now);
  const fresh = rowsNow(seen, within);
  const columns = outputsOf(fresh);
  const old = selectAll(scan(seen.table, columns, { clock: state.clock, within }));
  const counts = within
    ? now.content.partitions.within(within).map(([, { rows }]) => rows)
    : [contentTotal(now.content).rows];
  if (counts.reduce((sum, rows) => sum + rows, 0) <= FEW_ROWS)
    return yield* patchBetween(seen.role, columns, [old, fresh], hashOf);
  const [before, after] = [contentTotal(state.content), contentTotal(now.content)];
  const mayBeAppended = !within && seen.hashesAll && !hasChange(now.pending) && after.rows > before.rows;
  const inserted = mayBeAppended ? yield* byInsertion(situation, seen, after.rows - before.rows) : undefined;
  const last = yield* appended(seen, before, after, inserted);
  const serial = last ? undefined : yield* serialIn(old);
  const added = last ?? (mayBeAppended ? yield* appended(seen, before, after, serial) : undefined);
  const sides = added ? ([emptyQuery(columns), added] as const) : yield* inChangedBuckets(old, fresh, serial);
  return yield* patchBetween(seen.role, columns, sides, hashOf);
}

/** Brings it up to the input, which has this content. Without a patch, it is made anew. */
export function remembering(seen: Seen, content: Content, patch: Patch | undefined): Plan {
  const { table, code, watch } = seen;
  const query = rowsNow(seen);
  const whole = { code, inputs: { [watch.scan.input]: wholeDigest(content) } };
  const state = { ...blankState("table", outputsOf(query), watch.scan.clock), whole, content };
  const isSmall = patch && patch.deleted <= Math.max(FEW_ROWS, contentTotal(content).rows / 10);
  return [
    ...writing(isSmall ? patching(table, patch) : [{ kind: "replace-table", table, query }]),
    { kind: "record", table, state },
  ];
}
