/**
 * CSV files that are read in place. Left to guess the delimiter, DuckDB reads a file with one ragged row as a single
 * column, and every declared column as NULL. So the headers are read here first.
 */
import { closeSync, openSync, readSync } from "node:fs";
import { constants, gunzipSync } from "node:zlib";
import { failure } from "../../core/diagnostic.js";
import type { Source } from "../../core/model/project.js";
import type { FileSet } from "../../core/relation.js";
import { type Field, findNamed, types } from "../../core/types.js";
import { decodeText, shownPath } from "../../project/files.js";
import type { Workspace } from "../contracts.js";
import { duckdbQuery, textColumns } from "../duckdb-query.js";
import { badCsv, HEADER_LENGTH, type Header, headerHelp, headerOf, refuseTitle } from "./header.js";
import { badRowIn, isReadError, strictCsv } from "./strict.js";

/** Whole lines only, so that no character is cut in two. */
function topOf(path: string): Uint8Array {
  const buffer = Buffer.alloc(HEADER_LENGTH);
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

/** Empty files have no header, and Node cannot unpack zstd. */
async function* headersOf(ws: Workspace, files: FileSet): AsyncGenerator<Header & { readonly path: string }> {
  for (const { id: path } of (await (await ws.local()).pieces(files)) ?? []) {
    if (path.endsWith(".zst")) continue;
    const shown = shownPath(ws.project.root, path);
    const header = headerOf({ path: shown, text: decodeText(shown, topOf(path)) }, files.delimiter);
    if (header) yield { ...header, path };
  }
}

/** Reads the files one by one to find the row behind an error. Gives the error itself where it finds none. */
export async function withBadRow(ws: Workspace, source: Source, files: FileSet, error: unknown): Promise<unknown> {
  if (files.format !== "csv" || !isReadError(error)) return error;
  if (error.diagnostics.some(({ span }) => span && span !== source.span)) return error;
  const local = await ws.local();
  for await (const { path, names, delimiter, span } of headersOf(ws, files)) {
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

/** The files, with their delimiter if they all have the same one. Refuses a file whose first line is no header. */
export async function checkedCsv(ws: Workspace, source: Source, files: FileSet): Promise<FileSet> {
  const delimiters = new Set<string>();
  const names = new Set<string>();
  for await (const header of headersOf(ws, files)) {
    refuseTitle(header);
    if (source.columns.length > 0 && !header.names.some((name) => findNamed(source.columns, name))) {
      const message = `The first line of ${header.span.file.path} names no column of ${source.name}.`;
      throw badCsv(header.span, message, `${headerHelp} Or correct the source's columns, or its delimiter.`);
    }
    delimiters.add(header.delimiter);
    for (const name of header.names) names.add(name);
  }
  const [delimiter = files.delimiter, ...others] = delimiters;
  if (others.length === 0) return { ...files, delimiter };

  const guessed = (await (await ws.local()).describe(files))?.columns ?? [];
  const unsplit = guessed.find(({ name }) => !names.has(name) && [...delimiters].some((each) => name.includes(each)));
  if (!unsplit) return files;
  throw badCsv(source.span, `A file of ${source.name} has rows of unequal length.`, "Give each row every value.");
}
