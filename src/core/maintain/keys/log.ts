/**
 * The rows that each write of a table added and removed. A version of the table is known by the digest of its content,
 * which its readers record anyway. So that is their cursor, and a version that the log lacks is a change in everything.
 */
import { columnNamed, compare, conform, derived, integer, scan, selectAll } from "../../ir/build.js";
import { countOf, itemsFor, select } from "../../ir/compose.js";
import type { Query } from "../../ir/nodes.js";
import { SAME } from "../../links/joins.js";
import { filtering } from "../../links/restrict.js";
import type { Plan, Planner } from "../../plan/plan.js";
import { writing } from "../../plan/plan.js";
import { companionTable, type TableName, tableKey } from "../../relation.js";
import { blankState, type Log } from "../../state/table.js";
import { type Field, types } from "../../types.js";
import type { Situation } from "../situation.js";
import { COUNT, changedRows, type Patch } from "./difference.js";
import { ask } from "./numbers.js";
import { intactState } from "./recall.js";

/** A row of version `n` leads from the log's `versions[n - 1]` to its `versions[n]`. */
const VERSION = "_ingot_version";

/** A reader that is further behind rebuilds. */
const MOST_VERSIONS = 100;

export const logTable = (table: TableName): TableName => companionTable(table, "changes");

const storedColumns = ({ columns }: Pick<Log, "columns">): Field[] => [
  ...columns,
  { name: COUNT, type: types.BIGINT },
  { name: VERSION, type: types.INTEGER },
];

/** The stored log of a table, if it leads up to the version `now`. */
export async function recallLog(
  situation: Pick<Situation, "state" | "flags" | "helpersOf">,
  table: TableName,
  now: string,
): Promise<Log | undefined> {
  // Most tables have none between runs, and the listing says so without a request.
  if (!(await situation.helpersOf(table)).some((each) => tableKey(each) === tableKey(logTable(table))))
    return undefined;
  const log = (await intactState(situation, logTable(table)))?.log;
  return log?.versions.at(-1) === now ? log : undefined;
}

/** The columns and `COUNT` of what has changed since that version, if the log goes back to it. */
export function changesSince(table: TableName, log: Log, version: string): Query | undefined {
  const at = log.versions.lastIndexOf(version);
  const from = scan(logTable(table), storedColumns(log));
  return at < 0 ? undefined : selectAll(from, compare(">", columnNamed(from, VERSION), integer(at)));
}

const recording = (table: TableName, log: Log): Plan[number] => ({
  kind: "record",
  table: logTable(table),
  state: { ...blankState("table", storedColumns(log)), log },
});

/** Adds a patch that leads from the version `before` to `after`. */
export async function* logging(
  situation: Situation,
  table: TableName,
  patch: Patch,
  [before, after]: readonly [string, string],
): Planner<Log> {
  const stored = await recallLog(situation, table, before);
  const earlier = stored && stored.versions.length <= MOST_VERSIONS ? stored : undefined;
  const { columns, versions, inserted, deleted } = earlier ?? {
    columns: patch.columns,
    versions: [before],
    inserted: 0,
    deleted: 0,
  };
  const log = {
    columns,
    versions: [...versions, after],
    inserted: inserted + patch.inserted,
    deleted: deleted + patch.deleted,
  };
  const from = derived(changedRows(patch), "_logged");
  const rows = select([...itemsFor(from.columns), { name: VERSION, expr: integer(versions.length) }], from);
  const query = earlier ? conform(rows, storedColumns(log)) : rows;
  yield [
    ...writing([{ kind: earlier ? "append" : "replace-table", table: logTable(table), query }]),
    recording(table, log),
  ];
  return log;
}

/**
 * Erased is erased, so a log outlasts its run only with the `needed` columns, and only if its table still holds their
 * values. Gives whether it does.
 */
export async function* trim(table: TableName, log: Log, needed: readonly string[]): Planner<boolean> {
  const columns = log.columns.filter(({ name }) => needed.includes(name));
  const from = scan(logTable(table), storedColumns(log));
  const tests = columns.map(({ name }, position) => ({ expr: columnNamed(from, name), op: SAME, position }) as const);
  const keys = selectAll(scan(table, columns));
  const [[erased] = []] =
    columns.length === 0
      ? [[0n]]
      : ((yield* ask([{ from: filtering("anti", from, { tests, keys }), values: [countOf()] }])) ?? []);
  if (erased !== 0n) return false;
  const trimmed = { ...log, columns, isTrimmed: true };
  const query = conform(selectAll(from), storedColumns(trimmed));
  yield [
    ...writing(columns.length < log.columns.length ? [{ kind: "replace-table", table: logTable(table), query }] : []),
    recording(table, trimmed),
  ];
  return true;
}
