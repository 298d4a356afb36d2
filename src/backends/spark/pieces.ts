/** The partitions of a Delta table, each stamped with its files. A Delta file never changes. */
import { digest, type Fingerprints } from "../../core/fingerprint.js";
import { conform, scan, selectAll } from "../../core/ir/build.js";
import type { TableName } from "../../core/relation.js";
import type { Clock } from "../../core/time.js";
import { type Field, findNamed } from "../../core/types.js";
import { sparkQuery } from "../../dialects/spark/print.js";
import { quoteName, quoteTable, quoteText } from "../../dialects/spark/quote.js";
import type { Shape } from "../../dialects/spark/statements.js";
import type { Piece } from "../backend.js";
import { lastCommit } from "./catalog.js";
import { fingerprintRows } from "./fingerprint.js";
import type { Runner } from "./pool.js";
import { byPosition } from "./wire.js";

/** Deletion vectors and column mapping change rows and leave their files alone. Such a table is one piece. */
function pieceColumns({ columns, partitionedBy, properties }: Shape): Field[] {
  const hidesChanges = ["delta.feature.deletionVectors", "delta.columnMapping.maxColumnId"].some(
    (key) => key in properties,
  );
  return hidesChanges ? [] : partitionedBy.flatMap((name) => findNamed(columns, name) ?? []);
}

const pieceId = (columns: readonly string[]): string =>
  `to_json(array(${columns.map((column) => `CAST(${column} AS STRING)`).join(", ")}))`;

export async function deltaPieces(runner: Runner, table: TableName, shape: Shape): Promise<Piece[] | undefined> {
  const columns = pieceColumns(shape);
  if (columns.length === 0) {
    const stamp = await lastCommit(runner, table);
    return stamp === undefined ? undefined : [{ id: "", stamp }];
  }
  const id = pieceId(columns.map(({ name }) => quoteName(name)));
  const { rows } = await runner.run(
    `SELECT ${id}, sum(DISTINCT CAST(xxhash64(_metadata.file_path) AS DECIMAL(20,0))) FROM ${quoteTable(table)} GROUP BY 1`,
  );
  return rows.map(([piece, files]) => ({ id: String(piece), stamp: digest([files, shape.columns]) }));
}

export function fingerprintDeltaPieces(
  runner: Runner,
  table: TableName,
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
