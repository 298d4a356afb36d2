/**
 * CSV files that are read in place. Left to guess the delimiter, DuckDB reads a file with one ragged row as a single
 * column, and every declared column as NULL. So the headers are read here first.
 */
import { closeSync, openSync, readSync } from "node:fs";
import { constants, gunzipSync } from "node:zlib";
import type { Piece } from "../../backends/backend.js";
import { emptyFile, type ListedFile, listGlob } from "../../backends/files/listing.js";
import { failure } from "../../core/diagnostic.js";
import type { Source } from "../../core/model/project.js";
import type { FileSet } from "../../core/relation.js";
import { type Field, findNamed, sameName, types } from "../../core/types.js";
import { printSample } from "../../dialects/duckdb/files.js";
import { decodeText, orUnreadable, shownPath } from "../../project/files.js";
import type { CompileContext } from "../context.js";
import { duckdbQuery, textColumns } from "../duckdb-query.js";
import { batchesOf } from "../files/batches.js";
import { badCsv, HEADER_LENGTH, type Header, headerHelp, headerOf, refuseTitle } from "./header.js";
import { badRowIn, isReadError, strictCsv } from "./strict.js";

/** Whole lines only, so that no character is cut in two. */
function topOf(path: string): Uint8Array {
  const buffer = Buffer.allocUnsafe(HEADER_LENGTH);
  const file = openSync(path, "r");
  try {
    const read = buffer.subarray(0, readSync(file, buffer));
    const top = path.endsWith(".gz") ? gunzipSync(read, { finishFlush: constants.Z_SYNC_FLUSH }) : read;
    return read.length < HEADER_LENGTH
      ? top
      : top.subarray(0, Math.max(top.lastIndexOf("\n"), top.lastIndexOf("\r"), 0));
  } finally {
    closeSync(file);
  }
}

/** Node cannot unpack zstd. */
function* headersOf(
  ws: CompileContext,
  files: FileSet,
  listed: readonly Piece[],
): Generator<Header & { readonly path: string }> {
  for (const { id: path } of listed) {
    if (path.endsWith(".zst")) continue;
    const shown = shownPath(ws.project.root, path);
    const top = orUnreadable(shown, () => topOf(path));
    const header = headerOf({ path: shown, text: decodeText(shown, top) }, files.delimiter);
    if (!header) throw emptyFile(shown);
    yield { ...header, path };
  }
}

/** Reads the files one by one to find the row behind an error. Gives the error itself where it finds none. */
export async function withBadRow(ws: CompileContext, source: Source, files: FileSet, error: unknown): Promise<unknown> {
  if (files.format !== "csv" || !isReadError(error)) return error;
  if (error.diagnostics.some(({ span }) => span && span !== source.span)) return error;
  const local = await ws.local();
  for (const { path, names, delimiter, span } of headersOf(ws, files, listGlob(files.path).files)) {
    const columns = names.map((name, index): Field => {
      return findNamed(files.columns ?? [], name) ?? { name: `column${index}`, type: types.VARCHAR };
    });
    const query = duckdbQuery(textColumns(columns.length))`SELECT CAST(count(COLUMNS(*)) AS VARCHAR)
      FROM ${strictCsv(path, columns, delimiter, true)}`;
    const row = badRowIn(await local.rows(query).catch((reason: unknown) => reason), columns, delimiter);
    if (!row) continue;
    const place = `${row.line === undefined ? "A row" : `Line ${row.line}`} of ${span.file.path}`;
    return failure({
      code: "bad-csv",
      message: `${place} ${row.problem}.`,
      help: row.help,
      span: source.span,
    });
  }
  return error;
}

/** With its own delimiter for each file, a ragged one is read as a single column. */
async function refuseRagged(
  ws: CompileContext,
  source: Source,
  files: FileSet,
  listed: readonly ListedFile[],
  { names, delimiters }: Record<"names" | "delimiters", ReadonlySet<string>>,
): Promise<void> {
  for (const batch of batchesOf(listed)) {
    const sql = printSample({ ...files, listed: batch.map(({ id }) => id) });
    const guessed = (await (await ws.local()).describe({ kind: "external", sql }))?.columns ?? [];
    if (
      guessed.some(({ name }) => !names.has(name.toLowerCase()) && [...delimiters].some((each) => name.includes(each)))
    )
      throw badCsv(source.span, `A file of ${source.name} has rows of unequal length.`, "Give each row every value.");
  }
}

/** The files, with their delimiter if they all have the same one. Refuses a file whose first line is no header. */
export async function checkedCsv(
  ws: CompileContext,
  source: Source,
  files: FileSet,
  listed: readonly ListedFile[],
): Promise<FileSet> {
  const delimiters = new Set<string>();
  const names = new Set<string>();
  const unended: Header[] = [];
  for (const header of headersOf(ws, files, listed)) {
    refuseTitle(header);
    if (source.columns.length > 0 && !header.names.some((name) => findNamed(source.columns, name))) {
      const message = `The first line of ${header.span.file.path} names no column of ${source.name}.`;
      throw badCsv(header.span, message, `${headerHelp} Or correct the source's columns, or its delimiter.`);
    }
    delimiters.add(header.delimiter);
    for (const name of header.names) names.add(name.toLowerCase());
    if (header.rowsStart === header.span.end) unended.push(header);
  }
  const cut = unended.find((header) => [...names].some((name) => !header.names.some((each) => sameName(each, name))));
  if (cut)
    throw badCsv(cut.span, `${cut.span.file.path} ends in the middle of its header.`, "Write it again, or remove it.");

  const [delimiter = files.delimiter, ...others] = delimiters;
  if (others.length === 0) return { ...files, delimiter };
  await refuseRagged(ws, source, files, listed, { names, delimiters });
  return files;
}
