/** Deals the lines of a COPY out to files for each piece, in bounded memory. */
import { appendFileSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";

const BUFFERED_BYTES = 4 * 2 ** 20;
/** DuckDB holds 2,048 rows at once, however long they are, but never those of two files. */
export const PART_BYTES = 8 * 2 ** 20;
const [TAB, NEWLINE] = [9, 10];

export interface Spooled {
  readonly piece: number;
  /** Each has about `PART_BYTES`, or one long line. */
  readonly paths: readonly string[];
  readonly rows: number;
  readonly bytes: number;
  /** The bytes of its longest line. */
  readonly longest: number;
}

type Run = Omit<Spooled, "paths" | "bytes"> & { readonly lines: Buffer };

/** Cut so that each ends with a line. */
async function* wholeLines(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const begun: Buffer[] = [];
  for await (const chunk of chunks) {
    const [first, last] = [chunk.indexOf(NEWLINE) + 1, chunk.lastIndexOf(NEWLINE) + 1];
    if (first > 0) yield Buffer.concat([...begun.splice(0), chunk.subarray(0, first)]);
    if (last > first) yield chunk.subarray(first, last);
    if (last < chunk.length) begun.push(chunk.subarray(last));
  }
}

/** Whether both lines start with the same field. */
function sharesPiece(lines: Buffer, first: number, other: number): boolean {
  for (let at = 0; lines[first + at] === lines[other + at]; at++) if (lines[first + at] === TAB) return true;
  return false;
}

/** Neighbouring lines of one piece. */
function* runsIn(lines: Buffer): Generator<Run> {
  for (let first = 0, end = 0; first < lines.length; first = end) {
    let [rows, longest] = [0, 0];
    do {
      const start = end;
      end = lines.indexOf(NEWLINE, start) + 1;
      longest = Math.max(longest, end - start);
      rows++;
    } while (end < lines.length && sharesPiece(lines, first, end));
    const piece = Number(lines.toString("latin1", first, lines.indexOf(TAB, first)));
    yield { piece, rows, longest, lines: lines.subarray(first, end) };
  }
}

/** Gives each piece's files as soon as they have the rows that are `expected`, and deletes them when asked for the next. */
export async function* spool(
  chunks: AsyncIterable<Buffer>,
  folder: string,
  expected: ReadonlyMap<number, number>,
): AsyncGenerator<Spooled> {
  const [sofar, held] = [new Map<number, Spooled>(), new Map<string, Buffer[]>()];
  let size = 0;
  function flush(path: string): void {
    const bytes = Buffer.concat(held.get(path) ?? []);
    appendFileSync(path, bytes);
    held.delete(path);
    size -= bytes.length;
  }

  mkdirSync(folder);
  try {
    for await (const batch of wholeLines(chunks)) {
      for (const { piece, rows, longest, lines } of runsIn(batch)) {
        const was = sofar.get(piece) ?? { piece, paths: [], rows: 0, bytes: 0, longest };
        const path = join(folder, `${piece}-${Math.floor(was.bytes / PART_BYTES)}`);
        const now = {
          piece,
          paths: was.paths.at(-1) === path ? was.paths : [...was.paths, path],
          rows: was.rows + rows,
          bytes: was.bytes + lines.length,
          longest: Math.max(was.longest, longest),
        };
        sofar.set(piece, now);
        if (!held.get(path)?.push(lines)) held.set(path, [lines]);
        size += lines.length;
        if (now.rows !== expected.get(piece)) continue;
        for (const each of now.paths) flush(each);
        yield now;
        for (const each of now.paths) rmSync(each);
      }
      if (size >= BUFFERED_BYTES) for (const path of [...held.keys()]) flush(path);
    }
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
