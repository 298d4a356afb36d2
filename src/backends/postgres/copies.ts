/** A piece in the cache: a Parquet file with the columns `cell`, `hash`, and `c0`, `c1` and so on. */
import { failure, IngotError } from "../../core/diagnostic.js";
import { quoteText } from "../../core/quote.js";
import { typeText } from "../../core/types.js";
import { pathList } from "../delta-files/paths.js";
import type { Session } from "../embedded/session.js";
import { PART_BYTES, type Spooled } from "./spool.js";
import { isExact, MISFIT, type Reading, receivedValue } from "./types.js";

export const readCopies = (paths: readonly string[]): string =>
  `read_parquet(${pathList(paths)}, hive_partitioning = false)`;

/** The count and the sum of the hashes of each cell, as one text. */
export async function cellsIn(session: Session, path: string): Promise<Map<number, string>> {
  const sql = `SELECT CAST(cell AS VARCHAR), count(*) || ' ' || sum(hash) FROM ${readCopies([path])} GROUP BY cell`;
  return new Map((await session.texts(sql)).map(([cell, sum]) => [Number(cell), sum ?? ""]));
}

/** What a new version of a piece is made of. */
export interface Makings {
  /** An earlier version, and those of its cells that are to go. */
  readonly base?: { readonly path: string; readonly stale: readonly number[] } | undefined;
  readonly lines?: Spooled | undefined;
}

const SMALLEST_BUFFER = 2 ** 16;

/** It is quicker to have the reader parse what it can, but then a failure names no column. */
function parsed(readings: readonly Reading[], { paths, bytes, longest }: Spooled, isQuick: boolean): string {
  const isParsed = (reading: Reading): boolean => isQuick && isExact(reading);
  const fields = readings.map((each, at) => `t${at}: ${quoteText(isParsed(each) ? typeText(each.type) : "VARCHAR")}`);
  const values = readings.map((each, at) => `${isParsed(each) ? `t${at}` : receivedValue(`t${at}`, each)} AS c${at}`);
  const line = Math.max(SMALLEST_BUFFER, 2 * longest);
  // The parallel reader fails on some files with long lines.
  return `SELECT cell, hash, ${values.join(", ")} FROM read_csv(${pathList(paths)},
    columns = {piece: 'VARCHAR', cell: 'SMALLINT', hash: 'BIGINT', ${fields.join(", ")}},
    delim = '\t', quote = '', escape = '', nullstr = '\\N', new_line = '\\n', header = false, auto_detect = false,
    hive_partitioning = false, parallel = false, max_line_size = ${line}, buffer_size = ${2 * line + Math.min(PART_BYTES, bytes)})`;
}

/** Gives the count and the sum of the hashes of what it wrote. `label` names the table. */
export async function writeCopy(
  session: Session,
  path: string,
  { base, lines }: Makings,
  { readings, label }: { readonly readings: readonly Reading[]; readonly label: string },
): Promise<string | undefined> {
  const write = (isQuick: boolean): Promise<void> => {
    const parts = [
      ...(base ? [`FROM ${readCopies([base.path])} WHERE cell NOT IN (${[-1, ...base.stale].join(", ")})`] : []),
      ...(lines ? [parsed(readings, lines, isQuick)] : []),
    ];
    // Compressing it would cost as much as all the rest of writing it.
    const options = `FORMAT parquet, COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 256, PRESERVE_ORDER false, ROW_GROUP_SIZE_BYTES ${PART_BYTES}`;
    return session.run(`COPY (${parts.join(" UNION ALL ")}) TO ${quoteText(path)} (${options})`);
  };
  await write(true)
    .catch(() => write(false))
    .catch((error: unknown) => {
      if (!(error instanceof IngotError) || !error.message.includes(MISFIT)) throw error;
      throw failure({
        code: "unsupported-value",
        message: `In ${label}: ${error.message.replace(/^.*?Error: /, "")}`,
        help: "Under the source's `columns`, declare a type that holds it. VARCHAR holds any value.",
      });
    });
  const [found] = await session.texts(`SELECT count(*) || ' ' || sum(hash) FROM ${readCopies([path])}`);
  return found?.[0] ?? undefined;
}
