/**
 * The server's half of finding changes. Each row has a hash and a place. The rows of one place are a cell, and 512
 * places are a piece. Cells and pieces are compared by the count and the sum of their hashes, so no key is needed.
 */
import { findNamed } from "../../core/types.js";
import { type PgTable, pgName } from "./catalog.js";
import { isTime, type Reading, sentValue } from "./types.js";

const CELL_BITS = 9;
export const CELLS = 2 ** CELL_BITS;
const PAGE_BITS = 32;

export interface Places {
  readonly table: PgTable;
  readonly readings: readonly Reading[];
  readonly hash: string;
  readonly place: string;
}

/** The count and the sum of the hashes of a piece or a cell. */
export interface Sum {
  readonly id: string;
  readonly rows: string;
  readonly sum: string;
}

export interface PieceSum extends Sum {
  /** Of its values that have no fixed length, which may be stored outside its pages. */
  readonly bytes: string;
}

/** Rows that arrive together should share a place, so a table's place is its page. A view's is its day, or its hash. */
function placeOf({ hasPages, hasParts, columns }: PgTable, clock: string | undefined, hash: string): string {
  const page = "(ctid::text::point)[0]::bigint";
  if (hasPages) return hasParts ? `((tableoid::bigint & 1048575) << ${PAGE_BITS} | ${page})` : page;
  const column = clock === undefined ? undefined : findNamed(columns, clock);
  if (!column || column.dimensions > 0 || !isTime(column)) return `(${hash} & 8191)`;
  const time = pgName(column.name);
  return `(CASE WHEN isfinite(${time}) THEN ${time}::date - DATE '1970-01-01' ELSE 0 END::bigint * 64 + (${hash} & 63))`;
}

export function placesOf(table: PgTable, readings: readonly Reading[], clock: string | undefined): Places {
  const row = `ROW(${readings.map(({ column }) => pgName(column.name)).join(", ")})`;
  const hash = `hashtextextended(${row}::text COLLATE "C", 0)`;
  return { table, readings, hash, place: placeOf(table, clock, hash) };
}

/** Whole pieces, and single places of others. */
export interface Wanted {
  readonly pieces: readonly number[];
  readonly places: readonly number[];
}

export const pieceOf = (place: number): number => Math.floor(place / CELLS);

function where({ table, place }: Places, { pieces, places }: Wanted): string {
  const among = (ids: readonly number[]): string => `IN (SELECT unnest('{${ids.join(",")}}'::bigint[]))`;
  const filter = `WHERE (${place} >> ${CELL_BITS} ${among(pieces)} OR ${place} ${among(places)})`;
  if (!table.hasPages) return filter;
  // From version 14 on, the server reads no page outside such bounds.
  const ends = pieces.flatMap((piece) => [piece * CELLS, (piece + 1) * CELLS - 1]);
  const pages = [...ends, ...places].map((each) => each % 2 ** PAGE_BITS).sort((a, b) => a - b);
  return `${filter} AND ctid >= '(${pages[0]},0)' AND ctid <= '(${pages.at(-1)},65535)'`;
}

/** A view must give the same rows each time, and a parallel sum of floats does not. */
export const steadying = ({ table }: Places): string =>
  `SET LOCAL max_parallel_workers_per_gather ${table.hasPages ? "TO DEFAULT" : "= 0"}`;

const sums = (places: Places, id: string, filter: string, more = ""): string =>
  `${steadying(places)}; SELECT ${id} AS id, count(*) AS rows, sum(${places.hash}) AS sum${more}
   FROM ${places.table.sql} ${filter} GROUP BY 1 ORDER BY 1`;

/** Neither function reads the value. The second gives its size as it is stored, which may be compressed. */
function lengthOf({ column: { name, base, dimensions } }: Reading): string[] {
  if (dimensions === 0 && /^(text|varchar|bytea)$/.test(base)) return [`octet_length(${pgName(name)})`];
  return dimensions > 0 || /^(jsonb?|xml)$/.test(base) ? [`pg_column_size(${pgName(name)})`] : [];
}

export function pieceSums(places: Places): string {
  const bytes = ["0", ...places.readings.flatMap(lengthOf).map((length) => `coalesce(sum(${length}), 0)`)];
  return sums(places, `${places.place} >> ${CELL_BITS}`, "", `, ${bytes.join(" + ")} AS bytes`);
}

export const cellSums = (places: Places, pieces: readonly number[]): string =>
  sums(places, places.place, where(places, { pieces, places: [] }));

/** Each line has a row's piece, its cell in that, its hash and its values. */
export function copyOut(places: Places, wanted: Wanted): string {
  const { table, readings, place, hash } = places;
  const values = [`${place} >> ${CELL_BITS}`, `${place} & ${CELLS - 1}`, hash, ...readings.map(sentValue)];
  return `COPY (SELECT ${values.join(", ")} FROM ${table.sql} ${where(places, wanted)}) TO STDOUT`;
}
