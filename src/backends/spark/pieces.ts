/** The partitions of a Delta table, each stamped with its files. A Delta file never changes. */
import { digest, type Fingerprints } from "../../core/fingerprint.js";
import { conform, scan, selectAll } from "../../core/ir/build.js";
import { type TableName, tableKey } from "../../core/relation.js";
import type { Clock } from "../../core/time.js";
import { type Field, findNamed } from "../../core/types.js";
import { sparkQuery } from "../../dialects/spark/print.js";
import { quoteName, quoteText } from "../../dialects/spark/quote.js";
import type { Shape } from "../../dialects/spark/statements.js";
import { tableSource, type VersionedTable } from "../../dialects/spark/time-travel.js";
import type { Piece } from "../backend.js";
import type { Pins } from "../pins.js";
import { fingerprintRows } from "./fingerprint.js";
import { deltaHead, type Head } from "./history.js";
import type { Runner } from "./pool.js";
import { byPosition } from "./wire.js";

/**
 * Deletion vectors and column mapping change rows and leave their files alone, and a column called `_metadata` hides
 * the names of the files. Such a table is one piece.
 */
function pieceColumns({ columns, partitionedBy, properties }: Shape): Field[] {
  const hidesChanges =
    ["delta.feature.deletionVectors", "delta.columnMapping.maxColumnId"].some((key) => key in properties) ||
    findNamed(columns, "_metadata");
  return hidesChanges ? [] : partitionedBy.flatMap((name) => findNamed(columns, name) ?? []);
}

const pieceId = (columns: readonly string[]): string =>
  `to_json(array(${columns.map((column) => `CAST(${column} AS STRING)`).join(", ")}))`;

/** Change it with anything that changes the values that the same files are read as. */
const READING = 2;

/** Pins the version that they are the pieces of. */
export async function deltaPieces(
  runner: Runner,
  table: TableName,
  shape: Shape,
  pins: Pins<Head>,
): Promise<Piece[] | undefined> {
  const columns = pieceColumns(shape);
  const key = tableKey(table);
  const newest = columns.length === 0 || pins.active ? await deltaHead(runner, table) : undefined;
  // Two sources may name one table.
  const head = pins.get(key) ?? newest;
  pins.set(key, head);
  if (columns.length === 0) return head?.seal ? [{ id: "", stamp: digest([head.seal, READING]) }] : undefined;
  const id = pieceId(columns.map(({ name }) => quoteName(name)));
  const source = tableSource({ ...table, version: head?.version });
  const { rows } = await runner.run(
    `SELECT ${id}, sum(DISTINCT CAST(xxhash64(_metadata.file_path) AS DECIMAL(20,0))) FROM ${source} GROUP BY 1`,
  );
  return rows.map(([piece, files]) => ({ id: String(piece), stamp: digest([files, shape.columns, READING]) }));
}

export function fingerprintDeltaPieces(
  runner: Runner,
  table: VersionedTable,
  shape: Shape,
  {
    ids,
    columns,
    clock,
  }: { readonly ids: readonly string[]; readonly columns: readonly Field[]; readonly clock?: Clock | undefined },
): Promise<Map<string, Fingerprints>> {
  const keys = pieceColumns(shape);
  const all = [...columns, ...keys];
  const rows = byPosition(sparkQuery(conform(selectAll(scan(table, shape.columns)), all)), all);
  if (keys.length === 0) return fingerprintRows(runner, rows, columns, { clock });
  const piece = pieceId(keys.map((_, index) => `c${columns.length + index}`));
  return fingerprintRows(runner, `${rows}\nWHERE ${piece} IN (${ids.map(quoteText).join(", ")})`, columns, {
    clock,
    piece,
  });
}
