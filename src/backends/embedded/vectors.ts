/** DuckDB's strings, read straight from a vector's memory. */
import type { DuckDBDataChunk } from "@duckdb/node-api";
import duckdb from "@duckdb/node-bindings";
import type { TextRow } from "../../core/result.js";

/** A string is 16 bytes: its length, then its bytes if they fit, otherwise their first four and a pointer. */
export const STRING_BYTES = 16;
export const INLINE_BYTES = 12;
const PAGE = 4096;

/** One bit a row, lowest first, set where there is a value. Absent when every row has one. */
export type Validity = Uint8Array | undefined;

export const isValid = (validity: Validity, row: number): boolean =>
  validity === undefined || ((validity[row >> 3] ?? 0) & (1 << (row & 7))) !== 0;

/** DuckDB keeps validity in whole 64-bit words. */
export const validityBytes = (rows: number): number => Math.ceil(rows / 64) * 8;

export function validityOf(vector: duckdb.Vector, rows: number): Validity {
  const bits: Uint8Array | null = rows === 0 ? null : duckdb.vector_get_validity(vector, validityBytes(rows));
  return bits ? new Uint8Array(bits) : undefined;
}

/** A copy, aligned for any typed array, that outlives the vector. */
export const bytesOf = (vector: duckdb.Vector, length: number): Uint8Array<ArrayBuffer> =>
  length === 0 ? new Uint8Array(0) : new Uint8Array(duckdb.vector_get_data(vector, length));

export interface Strings {
  readonly offsets: Int32Array;
  readonly bytes: Uint8Array;
}

/** Neighbouring strings on the heap: those that start in one page, so all memory between them is mapped. */
interface Run {
  row: number;
  start: number;
  end: number;
  bytes?: Uint8Array;
}

/** Lays the strings end to end. A native call for each string would cost more than all else, so one serves a page. */
export function readStrings(entries: Uint8Array<ArrayBuffer>, validity: Validity): Strings {
  const rows = entries.length / STRING_BYTES;
  const words = new Uint32Array(entries.buffer);
  // Some platforms tag the top byte of a pointer; the low 48 bits tell addresses apart and fit a double.
  const address = (row: number): number => (words[row * 4 + 2] ?? 0) + ((words[row * 4 + 3] ?? 0) & 0xffff) * 2 ** 32;
  const offsets = new Int32Array(rows + 1);
  const pages = new Map<number, Run>();
  const runs = new Array<Run | undefined>(rows);
  let total = 0;
  for (let row = 0; row < rows; row++) {
    const length = isValid(validity, row) ? (words[row * 4] ?? 0) : 0;
    total += length;
    offsets[row + 1] = total;
    if (length <= INLINE_BYTES) continue;
    const start = address(row);
    const page = Math.floor(start / PAGE);
    const run = pages.get(page) ?? { row, start, end: 0 };
    if (run.end === 0) pages.set(page, run);
    if (start < run.start) [run.row, run.start] = [row, start];
    run.end = Math.max(run.end, start + length);
    runs[row] = run;
  }

  const bytes = new Uint8Array(total);
  for (let row = 0, to = 0; row < rows; row++) {
    const length = (offsets[row + 1] ?? 0) - to;
    const run = runs[row];
    if (run)
      run.bytes ??= duckdb.get_data_from_pointer(entries.buffer, run.row * STRING_BYTES + 8, run.end - run.start);
    const source = run?.bytes ?? entries;
    const from = run ? address(row) - run.start : row * STRING_BYTES + 4;
    if (length > 48) bytes.set(source.subarray(from, from + length), to);
    else for (let at = 0; at < length; at++) bytes[to + at] = source[from + at] ?? 0;
    to += length;
  }
  return { offsets, bytes };
}

/** A chunk whose columns are all VARCHAR. */
export function textRows({ chunk, rowCount, columnCount }: DuckDBDataChunk): TextRow[] {
  const rows = Array.from({ length: rowCount }, (): (string | null)[] => []);
  for (let column = 0; column < columnCount; column++) {
    const vector = duckdb.data_chunk_get_vector(chunk, column);
    const validity = validityOf(vector, rowCount);
    const { offsets, bytes } = readStrings(bytesOf(vector, rowCount * STRING_BYTES), validity);
    const text = Buffer.from(bytes.buffer);
    rows.forEach((row, at) => {
      row.push(isValid(validity, at) ? text.toString("utf8", offsets[at], offsets[at + 1]) : null);
    });
  }
  return rows;
}
