/** Where a source's rows are on this target, and what columns they have. */
import { failure, type IngotError } from "../../core/diagnostic.js";
import type { ColumnSpec, Source } from "../../core/model/project.js";
import { type FileSet, literalGlob, type Relation, tableLabel } from "../../core/relation.js";
import { didYouMean } from "../../core/suggest.js";
import { type Field, findNamed } from "../../core/types.js";
import type { Workspace } from "../contracts.js";
import { checkedCsv, withBadRow } from "../csv/source.js";

export interface SourceShape {
  readonly relation: Relation;
  readonly columns: readonly Field[];
}

async function typedColumns(ws: Workspace, source: Source): Promise<Field[]> {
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

export function missingSource({ project }: Workspace, source: Source): IngotError {
  const { target } = project;
  const inPlace = source.files && target.type !== "spark";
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

/** A column that a file lacks is NULL there, so a misspelt one would be NULL everywhere. */
async function checkDeclared(ws: Workspace, source: Source, files: FileSet): Promise<void> {
  const local = await ws.local();
  const isJson = files.format === "json";
  const firstAbsent = (found: readonly Field[]): ColumnSpec | undefined =>
    source.columns.find(({ name }) => (isJson ? !found.some((each) => each.name === name) : !findNamed(found, name)));
  // One file usually has them all.
  const last = (await local.pieces(files))?.at(-1);
  const ofLast = last && (await local.describe({ ...files, path: literalGlob(last.id) }));
  if (!last || (ofLast && !firstAbsent(ofLast.columns))) return;
  const found = (await local.describe(files))?.columns;
  const absent = found && firstAbsent(found);
  if (!found || !absent) return;
  const names = found.map(({ name }) => name);
  const diagnostic = {
    code: "missing-column",
    message: `No file of ${source.name} has the column ${absent.name}.`,
    help: `${didYouMean(absent.name, names)}The files have ${names.join(", ")}.${isJson ? " Letter case counts in JSON." : ""}`,
    span: absent.span,
  };
  // A JSON key may be too rare to appear in DuckDB's sample.
  if (!isJson) throw failure(diagnostic);
  ws.warn(diagnostic);
}

/** Declared columns say how files are read. Where only some have a type, the files supply the rest. */
async function fileShape(ws: Workspace, source: Source, written: FileSet): Promise<SourceShape | undefined> {
  const declared = await typedColumns(ws, source);
  const files = written.format === "csv" ? await checkedCsv(ws, source, written) : written;
  if (source.columns.length > 0 && files.format !== "delta") await checkDeclared(ws, source, files);
  const complete = declared.length > 0 && declared.length === source.columns.length;
  if (complete) return { relation: { ...files, columns: declared }, columns: declared };
  const found = await (await (ws.project.target.type === "spark" ? ws.local() : ws.backend())).describe(files);
  const columns = found?.columns.map((column) => findNamed(declared, column.name) ?? column);
  return columns && { relation: files, columns };
}

/** A table's own columns win over declared ones, since they are what the plain query would see. */
export async function sourceShape(ws: Workspace, source: Source): Promise<SourceShape> {
  const { files, table } = source;
  const remote = ws.project.target.type === "spark";
  const fromFiles = (): Promise<SourceShape | undefined> | undefined =>
    files &&
    fileShape(ws, source, files).catch(async (error: unknown) => {
      throw await withBadRow(ws, source, files, error);
    });
  const declared = async (): Promise<readonly Field[] | undefined> => {
    const columns = (await fromFiles())?.columns ?? (await typedColumns(ws, source));
    return columns.length > 0 ? columns : undefined;
  };
  const stored = async (): Promise<readonly Field[] | undefined> =>
    (await (await ws.backend()).describe(table))?.columns;

  if (files && !remote) {
    const shape = await fromFiles();
    if (shape) return shape;
    throw missingSource(ws, source);
  }
  const columns =
    remote && ws.offline ? ((await declared()) ?? (await stored())) : ((await stored()) ?? (await declared()));
  if (!columns) throw missingSource(ws, source);
  return { relation: table, columns };
}
