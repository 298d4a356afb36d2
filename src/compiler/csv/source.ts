/**
 * CSV files that are read in place. Left to guess the delimiter, DuckDB reads a file with one ragged row as a single
 * column, and every declared column as NULL. So the headers are read here first.
 */
import { closeSync, openSync, readSync } from "node:fs";
import { constants, gunzipSync } from "node:zlib";
import { atHand, listingOf, onDisk } from "../../backends/files/globs.js";
import { emptyFile, type ListedFile } from "../../backends/files/listing.js";
import { failure, present, type Span } from "../../core/diagnostic.js";
import type { Source } from "../../core/model/project.js";
import type { FileSet } from "../../core/relation.js";
import { type Field, findNamed, sameName, types } from "../../core/types.js";
import { decodeText, orUnreadable, shownPath } from "../../project/files.js";
import type { CompileContext } from "../context.js";
import { duckdbQuery, textColumns } from "../duckdb-query.js";
import { batchesOf } from "../files/batches.js";
import { sampledNames } from "../files/samples.js";
import type { Surveys } from "../files/surveys.js";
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
  listed: readonly ListedFile[],
): Generator<Header & { readonly path: string }> {
  for (const [at, path] of onDisk(ws.remote, files, listed).listed.entries()) {
    if (path.endsWith(".zst")) continue;
    const shown = shownPath(ws.project.root, present(listed[at]).id);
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
  // An object that was never fetched is not the one that failed.
  const { files: all } = await listingOf(ws.remote, files.path);
  for (const { path, names, delimiter, span } of headersOf(ws, files, atHand(ws.remote, files, all))) {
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

/** What counts of a file's first line. Most files of a source give the same. */
interface Top extends Pick<Header, "delimiter" | "names"> {
  /** Where the file ends in it. */
  readonly unended?: Span | undefined;
}

function checkedTop(source: Source, header: Header): Top {
  const { delimiter, names, span, rowsStart } = header;
  refuseTitle(header);
  if (source.columns.length > 0 && !names.some((name) => findNamed(source.columns, name))) {
    const message = `The first line of ${span.file.path} names no column of ${source.name}.`;
    throw badCsv(span, message, `${headerHelp} Or correct the source's columns, or its delimiter.`);
  }
  return { delimiter, names, unended: rowsStart === span.end ? span : undefined };
}

/** The files, with their delimiter if they all have the same one. Refuses a file whose first line is no header. */
export async function checkedCsv(
  ws: CompileContext,
  source: Source,
  files: FileSet,
  { listed, surveys }: { readonly listed: readonly ListedFile[]; readonly surveys: Surveys },
): Promise<FileSet> {
  const singly = listed.map((file) => [file]);
  const found = await surveys.ofEach("headers", files, singly, async (_, batch) =>
    [...headersOf(ws, files, batch)].map((header) => checkedTop(source, header)),
  );
  const tops = found.flat();
  const names = new Set(tops.flatMap((top) => top.names.map((name) => name.toLowerCase())));
  const cut = tops.find(
    (top) => top.unended && [...names].some((name) => !top.names.some((each) => sameName(each, name))),
  );
  if (cut?.unended)
    throw badCsv(
      cut.unended,
      `${cut.unended.file.path} ends in the middle of its header.`,
      "Write it again, or remove it.",
    );

  const delimiters = [...new Set(tops.map(({ delimiter }) => delimiter))];
  if (delimiters.length <= 1) return { ...files, delimiter: delimiters[0] ?? files.delimiter };
  // With its own delimiter for each file, a ragged one is read as a single column.
  const guessed = await sampledNames(ws, surveys, files, batchesOf(listed));
  if (guessed.some((name) => !names.has(name.toLowerCase()) && delimiters.some((each) => name.includes(each))))
    throw badCsv(source.span, `A file of ${source.name} has rows of unequal length.`, "Give each row every value.");
  return files;
}
