/** How a source's files are read: with its declared columns, or with inferred ones, which the target remembers. */

import { listingOf } from "../../backends/files/globs.js";
import type { ListedFile } from "../../backends/files/listing.js";
import { type Diagnostic, failure } from "../../core/diagnostic.js";
import { digest } from "../../core/fingerprint.js";
import { isInS3 } from "../../core/location.js";
import { abilitiesOf } from "../../core/model/abilities.js";
import { type ColumnSpec, isFullyTyped, type Source } from "../../core/model/project.js";
import type { FileSet } from "../../core/relation.js";
import { readDocument, writeDocument } from "../../core/state/document.js";
import { didYouMean } from "../../core/suggest.js";
import { type Field, findNamed } from "../../core/types.js";
import type { CompileContext } from "../context.js";
import { checkedCsv } from "../csv/source.js";
import { batchesOf } from "./batches.js";
import { type Folder, foldersOf, withFolders } from "./folders.js";
import { columnsOf } from "./inference.js";
import { memoryOf, remember } from "./memory.js";
import { parquetColumns } from "./parquet.js";
import { declareHelp, refuseText, retyped, retypings } from "./retyping.js";
import { sampledNames } from "./samples.js";
import { type Survey, surveyFiles } from "./survey.js";
import { type Findings, Surveys } from "./surveys.js";

export interface FileShape {
  readonly relation: FileSet;
  readonly columns: readonly Field[];
}

interface Inferred extends FileShape, Findings {
  /** A digest of the source's path and declarations. */
  readonly basis: string;
  /** A digest of its files and their stamps. */
  readonly listing: string;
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
  const diagnostic: Diagnostic = {
    code: "missing-column",
    message: `No file of ${source.name} has the column ${absent.name}.`,
    help: `${didYouMean(absent.name, names)}The files have ${names.join(", ")}.${isJson ? " Letter case counts in JSON." : ""}`,
    span: absent.span,
  };
  // A JSON key may be left out until it has a value.
  if (!isJson) throw failure(diagnostic);
  ws.warn(diagnostic);
}

/** A source's files, as they are now. */
interface Present {
  readonly relation: FileSet;
  readonly listed: readonly ListedFile[];
  readonly folders: readonly Folder[];
  readonly surveys: Surveys;
}

/** Looks at files from the last one back, until each declared column is seen. One file usually has them all. */
async function namesIn(ws: CompileContext, source: Source, { relation, listed, surveys }: Present) {
  const found: { name: string }[] = [...(relation.folders ?? [])];
  for (const batch of [listed.slice(-1), ...batchesOf(listed.slice(0, -1)).reverse()]) {
    found.push(...(await sampledNames(ws, surveys, relation, [batch])).map((name) => ({ name })));
    if (!firstAbsent(source, relation, found)) break;
  }
  return found;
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
  spoilers: Survey["spoilers"],
  fresh: readonly Field[],
): void {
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

async function surveyed(
  ws: CompileContext,
  { relation, listed, surveys }: Present,
): Promise<Pick<Survey, "columns" | "spoilers">> {
  const files = { ...relation, folders: undefined };
  if (files.format === "parquet") {
    // The target's settings may decide how Parquet is typed.
    const reader = await (abilitiesOf(ws.project.target).isEmbedded ? ws.backend() : ws.local());
    return { columns: await parquetColumns({ remote: ws.remote, surveys, reader }, files, listed), spoilers: [] };
  }
  const reader = await ws.local();
  const found = await surveys.ofEach("surveys", files, batchesOf(listed), (local) => surveyFiles(reader, local));
  return { columns: columnsOf(files, found), spoilers: found.flatMap(({ spoilers }) => spoilers) };
}

/** `before` are the columns that it had, and `isSame` says that its declarations have not changed since. */
async function inferredColumns(
  ws: CompileContext,
  source: Source,
  present: Present,
  { declared, before, isSame }: Record<"declared" | "before", readonly Field[]> & { readonly isSame: boolean },
): Promise<Field[]> {
  const { relation, listed, folders } = present;
  const { columns: own, spoilers } = await surveyed(ws, present);
  const found = withFolders(withoutTwins(ws, source, own), folders);
  checkDeclared(ws, source, relation, found);
  const columns = found.map((column) => findNamed(declared, column.name) ?? column);

  const guessed = columns.filter(({ name }) => !findNamed(declared, name));
  const changes = retypings(before, guessed);
  if (isSame) for (const change of changes) await refuseText(ws, source, { files: relation, listed }, change);
  for (const change of changes) ws.warn(retyped(source, change));
  warnOfSpoilers(
    ws,
    source,
    spoilers,
    guessed.filter(({ name }) => !findNamed(before, name)),
  );
  return columns;
}

/**
 * Declared columns say how files are read. Where only some have a type, the files supply the rest. With all of them,
 * files that are missing are no error yet, so that a project can be compiled and tested without its data.
 */
export async function globShape(
  ws: CompileContext,
  source: Source,
  written: FileSet,
  declared: readonly Field[],
): Promise<FileShape> {
  const isComplete = isFullyTyped(source);
  const { files: listed, problem } = await listingOf(ws.remote, written.path);
  // Local files that need no types are quickly looked at again, and then the target need not be asked.
  const remembers = !isComplete || (isInS3(written.path) && !problem);
  const document = remembers ? await memoryOf(ws, source) : undefined;
  const before = document === undefined ? undefined : readDocument<Inferred>(document);
  const [basis, listing] = [
    digest([written, source.columns.map(({ name }) => name), declared]),
    remembers ? digest(listed) : "",
  ];
  const isSame = before?.basis === basis;
  // With files missing, it is for the models that read them to fail.
  if (isSame && (problem || before.listing === listing)) return { relation: before.relation, columns: before.columns };
  if (problem && !isComplete) throw problem;

  // Headers are held against the declarations.
  const surveys = new Surveys(ws.remote, isSame ? before : { surveys: before?.surveys });
  const folders = foldersOf(
    written.path,
    listed.map(({ id }) => id),
    ws.project.root,
  );
  const files = { ...written, ...(folders.length > 0 && { folders: folders.map(({ column }) => column) }) };
  const checked = files.format === "csv" ? await checkedCsv(ws, source, files, { listed, surveys }) : files;
  const present = { relation: checked, listed, folders, surveys };
  if (isComplete && !problem) checkDeclared(ws, source, checked, await namesIn(ws, source, present));
  const columns = isComplete
    ? declared
    : await inferredColumns(ws, source, present, { declared, before: before?.columns ?? [], isSame });
  const relation = isComplete ? { ...checked, columns } : checked;
  if (remembers)
    remember(source, writeDocument({ basis, listing, relation, columns, ...surveys.findings } satisfies Inferred));
  return { relation, columns };
}
