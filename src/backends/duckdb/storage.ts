/**
 * Shows an UPDATE without reading a row. A checkpoint writes changed values to other blocks, and until then their segment
 * is flagged. A second update may land in the first block again, so the blocks' checksums count too.
 */
import { digest } from "../../core/fingerprint.js";
import { quoteTable, quoteText } from "../../core/quote.js";
import type { TableName } from "../../core/relation.js";
import type { Database } from "../embedded/database.js";
import type { Session } from "../embedded/session.js";

/** Three headers come before the blocks, and each block starts with its checksum. */
export const FIRST_BLOCK = 3 * 4096;
const CHECKSUM_BYTES = 8;

/** Planning time grows faster than the number of branches. */
const BRANCHES_PER_STATEMENT = 250;

/** One row for each table, from few statements. `rest` follows the first column of a SELECT. */
export async function askEach(
  session: Session,
  tables: readonly TableName[],
  rest: (table: TableName) => string,
): Promise<(readonly (string | null)[])[]> {
  const answers: (readonly (string | null)[])[] = [];
  for (let first = 0; first < tables.length; first += BRANCHES_PER_STATEMENT) {
    const branches = tables
      .slice(first, first + BRANCHES_PER_STATEMENT)
      .map((table, index) => `SELECT '${first + index}', ${rest(table)}`);
    for (const [index, ...cells] of await session.texts(branches.join(" UNION ALL "))) answers[Number(index)] = cells;
  }
  return answers;
}

/** A file older than 2.0 stores less of the statistics of text than its writer had in memory, so those are left out. */
const segmentsOf = (table: TableName): string =>
  `sum(hash(segment))::VARCHAR, string_agg(block_id::VARCHAR || additional_block_ids::VARCHAR)
   FROM (SELECT * REPLACE (CASE WHEN NOT contains(stats::VARCHAR, 'max_string_length') THEN stats END AS stats)
     FROM pragma_storage_info(${quoteText(quoteTable(table))})) AS segment`;

/** For each table, a text that changes whenever its stored values do. It may also change when they do not. */
export async function storageStamps(
  session: Session,
  { peek }: Database,
  tables: readonly TableName[],
): Promise<string[]> {
  if (tables.length === 0) return [];
  const [size] = await session.texts(
    "SELECT block_size::VARCHAR FROM pragma_database_size() WHERE database_name = current_database()",
  );
  return (await askEach(session, tables, segmentsOf)).map(([segments, blocks]) => {
    // A segment of one repeated value has no block, and -1 for its number.
    const ids = [...new Set(blocks?.match(/-?\d+/g)?.map(Number))].filter((id) => id >= 0).sort((a, b) => a - b);
    return digest([
      segments,
      ids.map((id) => peek?.(FIRST_BLOCK + id * Number(size?.[0]), CHECKSUM_BYTES).toString("hex")),
    ]);
  });
}
