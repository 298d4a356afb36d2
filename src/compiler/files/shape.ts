/** How a source's files are read: with its declared columns, or with inferred ones, which the target remembers. */

import { type ListedFile, listGlob } from "../../backends/files/listing.js";
import { failure } from "../../core/diagnostic.js";
import { digest } from "../../core/fingerprint.js";
import { abilitiesOf } from "../../core/model/abilities.js";
import type { ColumnSpec, Source } from "../../core/model/project.js";
import type { FileSet } from "../../core/relation.js";
import { readDocument, writeDocument } from "../../core/state/document.js";
import { didYouMean } from "../../core/suggest.js";
import { type Field, findNamed } from "../../core/types.js";
import { printSample } from "../../dialects/duckdb/files.js";
import type { CompileContext } from "../context.js";
import { checkedCsv } from "../csv/source.js";
import { batchesOf } from "./batches.js";
import { type Folder, foldersOf, withFolders } from "./folders.js";
import { columnsOf, type Surveyed, surveyAll } from "./inference.js";
import { memoryOf, remember } from "./memory.js";
import { declareHelp, refuseText, retyped, retypings } from "./retyping.js";

export interface FileShape {
  readonly relation: FileSet;
  readonly columns: readonly Field[];
}

interface Inferred extends FileShape {
  /** A digest of the source's path and declarations. */
  readonly basis: string;
  /** A digest of its files and their stamps. */
  readonly listing: string;
  readonly surveys: readonly Surveyed[];
}

const firstAbsent = (source: Source, { format }: FileSet, found: readonly { name: string }[]): ColumnSpec | undefined =>
  source.columns.find(({ name }) =>
    format === "json" ? !found.some((each) => each.name === name) : !findNamed(found, name),
  );

/** A column that a file lacks is NULL there, so a misspelt one would be NULL everywhere. */
function checkDeclared(ws: CompileContext, source: Source, files: FileSet, found: readonly { name: string }[]): void {
  const absent = firstAbsent(source, files, found);
  if (!absent) return;
  const [names, isJson] = [[...new Set(found.map(({ name }) => name))], files.format === "json"];
  const diagnostic = {
    code: "missing-column",
    message: `No file of ${source.name} has the column ${absent.name}.`,
    help: `${didYouMean(absent.name, names)}The files have ${names.join(", ")}.${isJson ? " Letter case counts in JSON." : ""}`,
    span: absent.span,
  };
  // A JSON key may be left out until it has a value.
  if (!isJson) throw failure(diagnostic);
  ws.warn(diagnostic);
}

/** Looks at files from the last one back, until each declared column is seen. One file usually has them all. */
async function namesIn(ws: CompileContext, source: Source, files: FileSet, listed: readonly ListedFile[]) {
  const found: { name: string }[] = [...(files.folders ?? [])];
  for (const batch of [listed.slice(-1), ...batchesOf(listed.slice(0, -1)).reverse()]) {
    const sql = printSample({ ...files, listed: batch.map(({ id }) => id) });
    found.push(...((await (await ws.local()).describe({ kind: "external", sql }))?.columns ?? []));
    if (!firstAbsent(source, files, found)) break;
  }
  return found;
}

interface Present {
  readonly listed: readonly ListedFile[];
  readonly folders: readonly Folder[];
}

async function relationOf(
  ws: CompileContext,
  source: Source,
  written: FileSet,
  { listed, folders }: Present,
): Promise<FileSet> {
  const files = { ...written, ...(folders.length > 0 && { folders: folders.map(({ column }) => column) }) };
  return files.format === "csv" ? checkedCsv(ws, source, files, listed) : files;
}

/** SQL cannot tell `id` from `ID`, and JSON can. */
function withoutTwins(ws: CompileContext, source: Source, columns: readonly Field[]): Field[] {
  return columns.filter((column) => {
    const first = findNamed(columns, column.name);
    if (first === column) return true;
    ws.warn({
      code: "twin-keys",
      span: source.span,
      message: `The files of ${source.name} have both ${first?.name} and ${column.name}, and only ${first?.name} is read.`,
      help: "Spell the key in one way.",
    });
    return false;
  });
}

function warnOfSpoilers(
  ws: CompileContext,
  source: Source,
  surveys: readonly Surveyed[],
  fresh: readonly Field[],
): void {
  const spoilers = surveys.flatMap(({ survey }) => survey.spoilers);
  for (const { name, type } of fresh) {
    const value = type.kind === "VARCHAR" && findNamed(spoilers, name)?.value;
    if (!value) continue;
    ws.warn({
      code: "text-column",
      span: source.span,
      message: `Column ${name} of ${source.name} looks like numbers or dates, but is read as text because of "${value}".`,
      help: `Write numbers as 1234.5, dates as 2026-01-31 and a missing value as nothing. If it is text, declare it VARCHAR ${declareHelp}.`,
    });
  }
}

async function inferredShape(
  ws: CompileContext,
  source: Source,
  written: FileSet,
  declared: readonly Field[],
): Promise<FileShape> {
  const { files: listed, problem } = listGlob(written.path);
  const [basis, listing] = [digest([written, source.columns.map(({ name }) => name), declared]), digest(listed)];
  const document = await memoryOf(ws, source);
  const before = document === undefined ? undefined : readDocument<Inferred>(document);
  // With files missing, it is for the models that read them to fail.
  if (before?.basis === basis && (problem || before.listing === listing))
    return { relation: before.relation, columns: before.columns };
  if (problem) throw problem;

  const paths = listed.map(({ id }) => id);
  const folders = foldersOf(written.path, paths, ws.project.root);
  const relation = await relationOf(ws, source, written, { listed, folders });
  // The target's settings may decide how Parquet is typed.
  const reader = await (written.format === "parquet" && abilitiesOf(ws.project.target).isEmbedded
    ? ws.backend()
    : ws.local());
  const surveys = await surveyAll(
    reader,
    { ...relation, folders: undefined },
    { listed, before: before?.surveys ?? [] },
  );
  const own = columnsOf(
    relation,
    surveys.map(({ survey }) => survey),
  );
  const found = withFolders(withoutTwins(ws, source, own), folders);
  checkDeclared(ws, source, relation, found);
  const columns = found.map((column) => findNamed(declared, column.name) ?? column);

  const guessed = columns.filter(({ name }) => !findNamed(declared, name));
  const changes = retypings(before?.columns ?? [], guessed);
  if (before?.basis === basis)
    for (const change of changes) await refuseText(ws, source, { ...relation, listed: paths }, change);
  for (const change of changes) ws.warn(retyped(source, change));
  warnOfSpoilers(
    ws,
    source,
    surveys,
    guessed.filter(({ name }) => !findNamed(before?.columns ?? [], name)),
  );
  remember(source, writeDocument({ basis, listing, relation, columns, surveys } satisfies Inferred));
  return { relation, columns };
}

/** Files that are missing are no error yet, so that a project can be compiled and tested without its data. */
async function declaredShape(
  ws: CompileContext,
  source: Source,
  written: FileSet,
  columns: readonly Field[],
): Promise<FileShape> {
  const { files: listed, problem } = listGlob(written.path);
  const folders = foldersOf(
    written.path,
    listed.map(({ id }) => id),
    ws.project.root,
  );
  const relation = await relationOf(ws, source, written, { listed, folders });
  if (!problem) checkDeclared(ws, source, relation, await namesIn(ws, source, relation, listed));
  return { relation: { ...relation, columns }, columns };
}

/** Declared columns say how files are read. Where only some have a type, the files supply the rest. */
export function globShape(
  ws: CompileContext,
  source: Source,
  written: FileSet,
  declared: readonly Field[],
): Promise<FileShape> {
  const complete = declared.length > 0 && declared.length === source.columns.length;
  return (complete ? declaredShape : inferredShape)(ws, source, written, declared);
}
