/** Where a source's rows are on this target, and what columns they have. */

import { placedIn } from "../backends/embedded/errors.js";
import { isOutOfReach } from "../backends/remote/retry.js";
import { failure, hasCode, IngotError } from "../core/diagnostic.js";
import { digest } from "../core/fingerprint.js";
import { abilitiesOf } from "../core/model/abilities.js";
import { isFullyTyped, originOf, type Source } from "../core/model/project.js";
import { type FileSet, type ForeignTable, isRemote, type Relation, tableLabel } from "../core/relation.js";
import { readDocument, writeDocument } from "../core/state/document.js";
import { type Field, findNamed } from "../core/types.js";
import type { CompileContext } from "./context.js";
import { withBadRow } from "./csv/source.js";
import { databaseOf } from "./database.js";
import { memoryOf, remember } from "./files/memory.js";
import { columnsOfText } from "./verbatim.js";

export interface SourceShape {
  readonly relation: Relation;
  readonly columns: readonly Field[];
}

export async function typedColumns(ws: CompileContext, source: Source): Promise<Field[]> {
  const fields = source.columns.map(async ({ name, type: written, span }): Promise<Field[]> => {
    if (written === undefined) return [];
    const type = await ws.frontEnd.parseType(written);
    if (type) return [{ name, type }];
    throw failure({
      code: "unknown-type",
      span,
      message: `Column ${name} of ${source.name} has the type ${written}, which DuckDB does not know.`,
      help: "Use a DuckDB type, such as BIGINT, DECIMAL(18,2), VARCHAR, DATE or TIMESTAMP.",
    });
  });
  return (await Promise.all(fields)).flat();
}

/** Undefined unless every column has a type, since a guess would lead to mistakes that are none. */
async function documentedColumns(ws: CompileContext, source: Source): Promise<Field[] | undefined> {
  const columns = source.columns.map((column) => ({ ...column, type: column.type ?? column.documentedType }));
  return isFullyTyped({ ...source, columns }) ? typedColumns(ws, { ...source, columns }) : undefined;
}

export function missingSource({ project }: CompileContext, source: Source): IngotError {
  const { target } = project;
  const inPlace = source.files && abilitiesOf(target).isEmbedded;
  return failure({
    code: "missing-source",
    span: source.span,
    message: inPlace
      ? `No file matches ${source.files?.path}, the path of source ${source.name}.`
      : `Source ${source.name} is the table ${tableLabel(source.table)}, which target ${target.name} does not have.`,
    help: inPlace
      ? "Put the files there, or correct `path`. If the project has a datagen.yaml, `ingot datagen` writes them."
      : `Load the table, correct \`name\`, or bring it over with \`ingot copy --from <target> --to ${target.name}\`.`,
  });
}

/** Its rows are not to be had here and now, which says nothing against the project. */
export const isAway = (error: unknown): boolean =>
  hasCode(error, "missing-source", "unset-variable", "locked") || (isOutOfReach(error) && !hasCode(error, "cancelled"));

/** A failure to read a source, at its declaration, and with each copy in the cache called by its URL. */
export const ofSource = ({ remote }: CompileContext, source: Source, error: unknown): unknown =>
  placedIn(source.span, remote.shown(error));

/** While a remote table is out of reach, its last columns stand, so that what was built from it can be queried. */
async function remoteColumns(
  ws: CompileContext,
  source: Source,
  relation: Relation,
  otherwise?: readonly Field[],
): Promise<readonly Field[] | undefined> {
  const [{ isEmbedded }, basis] = [abilitiesOf(ws.project.target), digest(relation)];
  const [reader, document] = [await (isEmbedded ? ws.backend() : ws.local()), await memoryOf(ws, source)];
  const before = document === undefined ? undefined : readDocument<SourceShape & { basis: string }>(document);
  try {
    const columns = (await reader.describe(relation))?.columns;
    const now = columns && writeDocument({ basis, columns });
    if (now && now !== document) remember(source, now);
    return columns;
  } catch (error) {
    const standing = before?.basis === basis ? before.columns : otherwise;
    if (isAway(error) && (standing || !isEmbedded)) return standing;
    throw ofSource(ws, source, error);
  }
}

/** A DuckDB table has its own types, as one of the target does. PostgreSQL's are read as they are declared. */
async function foreignShape(
  ws: CompileContext,
  source: Source,
  foreign: ForeignTable,
): Promise<SourceShape | undefined> {
  const declared = await typedColumns(ws, source);
  const complete = isFullyTyped(source) ? declared : undefined;
  const columns =
    complete && foreign.system === "postgres"
      ? complete
      : await remoteColumns(ws, source, { ...foreign, declared }, complete);
  return columns && { relation: { ...foreign, columns }, columns };
}

/** Undefined for a Delta folder that is not there, and on Spark for any files that are not. */
async function fileShape(ws: CompileContext, source: Source, files: FileSet): Promise<SourceShape | undefined> {
  const [declared, onServer] = [await typedColumns(ws, source), !abilitiesOf(ws.project.target).isEmbedded];
  if (files.format !== "delta") {
    const { globShape } = await import("./files/shape.js");
    return globShape(ws, source, files, declared).catch(async (error: unknown) => {
      if (onServer && isAway(error)) return undefined;
      throw ofSource(ws, source, await withBadRow(ws, source, files, error));
    });
  }
  if (isFullyTyped(source)) return { relation: { ...files, columns: declared }, columns: declared };
  const found = isRemote(files)
    ? await remoteColumns(ws, source, files)
    : (await (await (onServer ? ws.local() : ws.backend())).describe(files))?.columns;
  const columns = found?.map((column) => findNamed(declared, column.name) ?? column);
  return columns && { relation: files, columns };
}

/** A table's own columns win over declared ones, since they are what the plain query would see. */
async function foundShape(ws: CompileContext, source: Source): Promise<SourceShape> {
  const [origin, { table }] = [originOf(source), source];
  const onServer = !abilitiesOf(ws.project.target).isEmbedded;
  const fromOrigin = (): Promise<SourceShape | undefined> | undefined =>
    origin && (origin.kind === "files" ? fileShape(ws, source, origin) : foreignShape(ws, source, origin));
  const declared = async (): Promise<readonly Field[] | undefined> => {
    const columns = (await fromOrigin())?.columns ?? (await typedColumns(ws, source));
    return columns.length > 0 ? columns : undefined;
  };
  const stored = async (): Promise<readonly Field[] | undefined> =>
    ((await databaseOf(ws).describe?.(table)) ?? (await (await ws.backend()).describe(table)))?.columns;

  if (origin && !onServer) {
    const shape = await fromOrigin();
    if (shape) return shape;
    throw missingSource(ws, source);
  }
  const columns =
    onServer && ws.offline ? ((await declared()) ?? (await stored())) : ((await stored()) ?? (await declared()));
  if (!columns) throw missingSource(ws, source);
  return { relation: table, columns };
}

async function shapeOfText(ws: CompileContext, { table, span }: Source, sql: string): Promise<SourceShape> {
  return { relation: table, columns: await columnsOfText(await ws.backend(), `SELECT * FROM ${sql}`, span) };
}

export function sourceShape(ws: CompileContext, source: Source): Promise<SourceShape> {
  if (!ws.asWritten) return foundShape(ws, source);
  const { readAs, table } = source;
  return (readAs ? shapeOfText(ws, source, readAs) : foundShape(ws, source)).catch(async (error: unknown) => {
    const columns =
      readAs || isAway(error) || hasCode(error, "spark-unreachable") ? await documentedColumns(ws, source) : undefined;
    if (columns) return { relation: table, columns };
    if (!hasCode(error, "missing-source")) throw error;
    const orDeclare = "To work without it, declare each of its columns with a type.";
    throw new IngotError(error.diagnostics.map((each) => ({ ...each, help: `${each.help} ${orDeclare}` })));
  });
}
