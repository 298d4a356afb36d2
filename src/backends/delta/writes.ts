/** Each kind of write as a table's next set of files. Files never change: one that loses rows is written anew. */
import { failure, present } from "../../core/diagnostic.js";
import {
  and,
  bindColumns,
  cast,
  compare,
  conform,
  outputsOf,
  ref,
  scan,
  selectAll,
  text,
} from "../../core/ir/build.js";
import { inWindows } from "../../core/ir/clock.js";
import type { Query } from "../../core/ir/nodes.js";
import type { ColumnChange, KeyedWrite, Layout, Write } from "../../core/plan/write.js";
import { DAY, parseInstant } from "../../core/time.js";
import { findNamed, isTemporal, sameName } from "../../core/types.js";
import { printExpr } from "../../dialects/duckdb/print.js";
import { matchesKeys } from "../../dialects/duckdb/statements.js";
import { deltaField, visibleColumns } from "../delta-files/columns.js";
import { type DataFile, type DeltaField, fieldsOf, type Snapshot } from "../delta-files/protocol.js";
import { filesIn, type Overlap } from "../delta-files/prune.js";
import { tableSql } from "../delta-files/scan.js";
import type { Print } from "../embedded/reader.js";
import type { Session } from "../embedded/session.js";
import { stageSql } from "../embedded/staging.js";
import { emptyTable, layoutOf, type Place, withFields } from "./layout.js";
import { writeFiles } from "./parquet.js";

export interface Writer {
  readonly session: Session;
  readonly print: Print;
  /** Goes into the name of each new file. */
  readonly batch: string;
}

/** The writes that change a table which is there. */
export type Change = Exclude<Write, { kind: "view" | "replace-table" | "swap" | "drop" }>;

/** The rows to delete: a condition on `_old`, and the files where it can hold. */
interface Deletion extends Overlap {
  readonly condition: string;
}

async function withRows({ session, batch }: Writer, table: Snapshot, rows: string): Promise<Snapshot> {
  return { ...table, files: [...table.files, ...(await writeFiles(session, table, rows, batch))] };
}

const rowsFor = ({ session, print }: Writer, table: Snapshot, query: Query): Promise<string> =>
  print(conform(query, visibleColumns(table.metadata)), session);

export async function createTable(
  writer: Writer,
  place: Place,
  replaced: Snapshot | undefined,
  query: Query,
  layout: Layout | undefined,
): Promise<Snapshot> {
  const table = emptyTable(place, replaced, bindColumns(outputsOf(query)).map(deltaField), layout);
  return withRows(writer, table, await rowsFor(writer, table, query));
}

async function filesWithMatches(
  session: Session,
  table: Snapshot,
  { partly, condition }: Deletion,
): Promise<DataFile[]> {
  if (partly.length === 0) return [];
  const rows = await tableSql(session, { ...table, files: partly }, visibleColumns(table.metadata), { numbered: true });
  const found = await session.texts(
    `SELECT CAST(_ingot_file AS VARCHAR) FROM ${rows} AS _old WHERE ${condition} GROUP BY _ingot_file`,
  );
  return found.map(([index]) => present(partly[Number(index)]));
}

async function replaceWhere(writer: Writer, table: Snapshot, deletion: Deletion, query: Query): Promise<Snapshot> {
  const touched = await filesWithMatches(writer.session, table, deletion);
  const gone = new Set([...deletion.whole, ...touched]);
  const rest = { ...table, files: table.files.filter((file) => !gone.has(file)) };
  const added = await rowsFor(writer, table, query);
  if (touched.length === 0) return withRows(writer, rest, added);
  const old = await tableSql(writer.session, { ...table, files: touched }, visibleColumns(table.metadata));
  return withRows(
    writer,
    rest,
    `SELECT * FROM ${old} AS _old WHERE (${deletion.condition}) IS NOT TRUE UNION ALL FROM (${added}\n)`,
  );
}

function between(table: Snapshot, { column, low, high }: Extract<Write, { kind: "replace-between" }>): Deletion {
  const [from, to] = [cast(text(low), column.type), cast(text(high), column.type)];
  const condition = printExpr(and([compare(">=", ref(column), from), compare("<=", ref(column), to)]));
  const [start, end] = [parseInstant(low), parseInstant(high)];
  if (!isTemporal(column.type) || start === undefined || end === undefined)
    return { condition, whole: [], partly: table.files };
  // The casts may round the bounds, so the log only rules files out, with a day to spare.
  const { whole, partly } = filesIn(table, column, [{ start: start - DAY, end: end + DAY }]);
  return { condition, whole: [], partly: [...whole, ...partly] };
}

/** The keys are staged because they are read twice, and both readings must agree. */
async function byKeys({ session, print }: Writer, table: Snapshot, write: KeyedWrite): Promise<Deletion> {
  const { keys } = write;
  const staged = await print(await stageSql(session, await print(keys, session), outputsOf(keys)), session);
  return {
    condition: `EXISTS (SELECT 1 FROM (${staged}) AS _keys WHERE ${matchesKeys(write)})`,
    whole: [],
    partly: table.files,
  };
}

function changed(fields: readonly DeltaField[], change: ColumnChange): readonly DeltaField[] {
  if (change.kind === "drop") return fields.filter(({ name }) => !sameName(name, change.name));
  const { column } = change;
  const current = findNamed(fields, column.name);
  if (change.kind === "widen") return fields.map((field) => (field === current ? deltaField(column) : field));
  if (!current) return [...fields, deltaField(column)];
  throw failure({
    code: "query-failed",
    message: `The table already has a column ${column.name}.`,
    help: "Run again with --full-refresh.",
  });
}

/** Dropping or widening in place would take column mapping or type widening, which not every reader has. */
async function alter(
  writer: Writer,
  table: Snapshot,
  { table: name, changes }: Extract<Write, { kind: "alter" }>,
): Promise<Snapshot> {
  const fields = changes.reduce(changed, fieldsOf(table.metadata));
  if (changes.every(({ kind }) => kind === "add")) return withFields(table, fields);
  const dropped = changes.flatMap((change) => (change.kind === "drop" ? [change] : []));
  const kept = visibleColumns(table.metadata).filter((column) => !findNamed(dropped, column.name));
  const next = emptyTable(table, table, fields, layoutOf(table.metadata));
  return withRows(writer, next, await rowsFor(writer, next, selectAll(scan(name, kept))));
}

export async function changeTable(writer: Writer, table: Snapshot, write: Change): Promise<Snapshot> {
  switch (write.kind) {
    case "append":
      return withRows(writer, table, await rowsFor(writer, table, write.query));
    case "replace-rows":
      return withRows(writer, { ...table, files: [] }, await rowsFor(writer, table, write.query));
    case "replace-windows": {
      const condition = printExpr(inWindows(ref(write.clock), write.windows, write.clock));
      return replaceWhere(writer, table, { condition, ...filesIn(table, write.clock, write.windows) }, write.query);
    }
    case "replace-between":
      return replaceWhere(writer, table, between(table, write), write.query);
    case "replace-keys":
      return replaceWhere(writer, table, await byKeys(writer, table, write), write.query);
    case "alter":
      return alter(writer, table, write);
  }
}
