/** The project's sources where their rows are not to be had: each becomes a table that the description stands for. */

import { typedColumns } from "../../../compiler/sources.js";
import { type Diagnostic, failure, IngotError } from "../../../core/diagnostic.js";
import { digest } from "../../../core/fingerprint.js";
import { checkedClock } from "../../../core/model/clock.js";
import { isFullyTyped, type Project, type Source } from "../../../core/model/project.js";
import { tableKey, tableLabel, tableName } from "../../../core/relation.js";
import { sameClock } from "../../../core/state/table.js";
import type { Clock } from "../../../core/time.js";
import { type Field, findNamed, sameName } from "../../../core/types.js";
import type { Workspace } from "../../workspace.js";
import { isReadInPlace } from "./describe.js";
import { columnsJson, type DescribedSource, type DescribedTable, type Description, fieldsOf } from "./description.js";
import { nameOf } from "./records.js";

/** Begins what stands for the value of an environment variable that is not set. */
export const UNSET = "unset0x";

/** It is known by where its rows are, so it may have had another name. */
function entryFor({ sources }: Description, project: Project, source: Source): DescribedSource | undefined {
  const isSame = ({ name, table, location }: DescribedSource): boolean => {
    if (isReadInPlace(project, source)) return location === digest(source.location);
    if (tableLabel(source.table).includes(UNSET)) return table !== undefined && name === source.name;
    return table !== undefined && tableKey(nameOf(table)) === tableKey(source.table);
  };
  const same = sources.filter(isSame);
  return same.find(({ name }) => name === source.name) ?? same[0];
}

/** With what an environment variable says of it on the target's machine: its table, and whether its files are in S3. */
export function asOnTarget(description: Description, project: Project, source: Source): Source {
  const { table, isRemote } = entryFor(description, project, source) ?? {};
  if (table) return { ...source, table: nameOf(table) };
  if (!source.files || isRemote === undefined) return source;
  return { ...source, files: { ...source.files, path: isRemote ? "s3://described" : "/described" } };
}

/** No model can have a table there. */
const SCHEMA = "_ingot_sources";

export const asTable = (project: Project, source: Source): Source => ({
  ...source,
  ...(isReadInPlace(project, source) && { table: tableName(SCHEMA, source.name), usualTable: source.table }),
  files: undefined,
  foreign: undefined,
});

/** As `sourceShape` would give them, if the rows have the columns that they had. */
function columnsOf(
  source: Source,
  declared: readonly Field[],
  entry: DescribedSource | undefined,
): readonly Field[] | undefined {
  const before = entry && fieldsOf(entry.columns);
  const hasOwnTypes = !entry?.declared || source.foreign?.system === "duckdb";
  if (isFullyTyped(source) && !(before && hasOwnTypes)) return declared;
  if (!before || hasOwnTypes) return before;
  // What was declared hid what the files say.
  const wasHidden = entry.isFullyTyped || entry.declared?.some(([name]) => !findNamed(declared, name));
  if (wasHidden || !source.columns.every(({ name }) => findNamed(before, name))) return undefined;
  return before.map((column) => findNamed(declared, column.name) ?? column);
}

function unknownColumns({ name, span }: Source, entry: DescribedSource | undefined): IngotError {
  const why = entry
    ? "it declares others than when the description was written"
    : "the description has no source in that place";
  return failure({
    code: "not-described",
    span,
    message: `The columns of ${name} are not known: ${why}.`,
    help: "Declare all its columns with their types, or run diff against the target.",
  });
}

/** `clock` is the source's as a run would use it. */
function doubtAbout(
  { name, span }: Source,
  clock: Clock | undefined,
  entry: DescribedSource | undefined,
): Diagnostic | undefined {
  const doubt = (message: string): Diagnostic => ({
    code: "not-described",
    span,
    message: `${message} What its readers would compute is not known.`,
    help: "A diff against the target reads it.",
  });
  if (!entry) return doubt(`The description does not have ${name}, so its columns are taken as they are declared.`);
  const isCutAlike = !clock || sameClock(entry.held?.clock, clock);
  return isCutAlike ? undefined : doubt(`The description does not have ${name} by its present timeseries.`);
}

export interface SourceStandIn {
  /** Or why nothing can stand for it. */
  readonly table: DescribedTable | IngotError;
  /** What is taken on trust. */
  readonly doubt?: Diagnostic | undefined;
}

export async function standInFor(ws: Workspace, description: Description, source: Source): Promise<SourceStandIn> {
  const { table } = asTable(ws.project, source);
  const read = description.tables.find((each) => each.columns && tableKey(nameOf(each)) === tableKey(table));
  const entry =
    entryFor(description, ws.project, source) ??
    (read && { name: source.name, columns: read.columns ?? [], held: read.held });
  try {
    const columns = columnsOf(source, await typedColumns(ws, source), entry);
    if (!columns) throw unknownColumns(source, entry);
    const clock = checkedClock(source, columns);
    const doubt = ws.graph.readersOf(source.name).length > 0 ? doubtAbout(source, clock, entry) : undefined;
    // In another grain or zone, the rows span about the same time.
    const held = clock && sameName(entry?.held?.clock.column ?? "", clock.column) ? entry?.held : undefined;
    return { table: { ...table, columns: columnsJson(columns), held }, doubt };
  } catch (error) {
    // A type that is misspelt stops only the readers of this source.
    if (error instanceof IngotError) return { table: error };
    throw error;
  }
}
