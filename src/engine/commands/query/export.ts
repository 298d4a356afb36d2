/** A query's rows in each output format, in bounded memory. */

import { createReadStream } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { AsyncByteQueue, RecordBatchStreamWriter } from "apache-arrow";
import { arrowSchema } from "../../../backends/arrow/schema.js";
import type { Reader, Transaction } from "../../../backends/backend.js";
import { byPosition } from "../../../backends/embedded/positions.js";
import { duckdbQuery, textColumns } from "../../../compiler/duckdb-query.js";
import { present } from "../../../core/diagnostic.js";
import { bindColumns, outputsOf } from "../../../core/ir/build.js";
import type { Query } from "../../../core/ir/nodes.js";
import { abilitiesOf } from "../../../core/model/abilities.js";
import { quoteName, quoteText } from "../../../core/quote.js";
import type { TextResult, TextRow } from "../../../core/result.js";
import { mapLeafTypes, type SqlType, typeText } from "../../../core/types.js";
import { withoutNanSign } from "../../../dialects/duckdb/nan.js";
import { printQuery } from "../../../dialects/duckdb/print.js";
import type { Workspace } from "../../workspace.js";
import { csvHeader, csvLine, jsonLine } from "./lines.js";

export type ExportFormat = "json" | "csv" | "arrow" | "parquet";
export type Sink = (chunk: string | Uint8Array) => Promise<void>;

/** DuckDB does all the formatting, so that the output is the same whichever backend gave the rows. */
async function inDuckDb(
  ws: Workspace,
  query: Query,
  work: (host: Transaction, rows: Query) => Promise<void>,
): Promise<void> {
  const backend = await ws.backend();
  if (abilitiesOf(ws.project.target).isDatabase) return backend.transaction((host) => work(host, query));
  const local = await ws.local();
  await local.transaction(async (host) =>
    work(host, await host.stageBatches(outputsOf(query), backend.batches(query))),
  );
}

/** Expressions over columns c0, c1 and so on, as text, for each row in order. */
function texts(rows: Query, expressions: readonly string[]): Query {
  const names = outputsOf(rows).map((_, index) => `c${index}`);
  const values = outputsOf(rows).map(({ type }, index) => `${withoutNanSign(`c${index}`, type)} AS c${index}`);
  return duckdbQuery(textColumns(expressions.length))`
    SELECT ${expressions.join(", ")} FROM (SELECT ${values.join(", ")} FROM ${rows} AS result(${names.join(", ")}))`;
}

/** Arrow keeps the values of a text column end to end, which is just how they are to be written. */
async function* bytesOf(host: Reader, rows: Query, line: string): AsyncGenerator<Uint8Array> {
  for await (const batch of host.batches(texts(rows, [line]))) yield present(batch.data.children[0]).values;
}

async function writeJson(host: Reader, rows: Query, sink: Sink): Promise<void> {
  const line = `concat(',', chr(10), '  ', ${jsonLine(bindColumns(outputsOf(rows)))})`;
  let started = false;
  for await (const bytes of bytesOf(host, rows, line)) {
    await sink(started ? bytes : Buffer.concat([Buffer.from("["), bytes.subarray(",".length)]));
    started = true;
  }
  await sink(started ? "\n]\n" : "[]\n");
}

async function writeCsv(host: Reader, rows: Query, sink: Sink): Promise<void> {
  const columns = outputsOf(rows);
  const header = await host.rows(duckdbQuery(textColumns(1))`SELECT ${csvHeader(columns)}`);
  await sink(`${header.rows[0]?.[0]}\n`);
  for await (const bytes of bytesOf(host, rows, `${csvLine(columns)} || chr(10)`)) await sink(bytes);
}

/** DuckDB would write a HUGEINT as a DOUBLE. */
const parquetType = (type: SqlType): SqlType =>
  mapLeafTypes(type, (leaf) =>
    leaf.kind === "HUGEINT" || leaf.kind === "UHUGEINT" ? { kind: "DECIMAL", precision: 38, scale: 0 } : leaf,
  );

async function writeParquet(host: Transaction, rows: Query, sink: Sink): Promise<void> {
  const columns = bindColumns(outputsOf(rows));
  const items = columns.map(
    ({ name, type }, at) => `CAST(c${at} AS ${typeText(parquetType(type))}) AS ${quoteName(name)}`,
  );
  const staged = byPosition(printQuery(await host.stage(rows)), columns);
  const folder = await mkdtemp(join(tmpdir(), "ingot-query-"));
  try {
    const path = join(folder, "rows.parquet");
    await host.script(`COPY (SELECT ${items.join(", ")} FROM ${staged}) TO ${quoteText(path)} (FORMAT parquet)`);
    for await (const chunk of createReadStream(path)) await sink(chunk);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** Arrow's own queue has no limit. This one is emptied after each batch, at the pace of the reader. */
class Pending extends AsyncByteQueue {
  readonly chunks: Uint8Array[] = [];

  override write(bytes: Uint8Array): void {
    this.chunks.push(bytes);
  }
}

async function writeArrow(reader: Reader, query: Query, sink: Sink): Promise<void> {
  const pending = new Pending();
  const writer = new RecordBatchStreamWriter().reset(pending, arrowSchema(outputsOf(query)));
  const flush = (): Promise<void> => sink(Buffer.concat(pending.chunks.splice(0)));
  for await (const batch of reader.batches(query)) {
    writer.write(batch);
    await flush();
  }
  writer.finish();
  await flush();
}

const writers = { json: writeJson, csv: writeCsv, parquet: writeParquet };

/** With `whole`, JSON and CSV are written only once the query has run to its end, so a failure leaves no half. */
export async function exportRows(
  ws: Workspace,
  query: Query,
  { format, sink, whole }: { readonly format: ExportFormat; readonly sink: Sink; readonly whole?: boolean },
): Promise<void> {
  if (format === "arrow") return writeArrow(await ws.backend(), query, sink);
  await inDuckDb(ws, query, async (host, rows) => writers[format](host, whole ? await host.stage(rows) : rows, sink));
}

const PAGE_ROWS = 10_000;

/** The rows as text, a page at a time. A query with no rows gives one empty page. */
export function eachPage(ws: Workspace, query: Query, show: (page: TextResult) => Promise<void>): Promise<void> {
  const columns = outputsOf(query);
  return inDuckDb(ws, query, async (host, all) => {
    const rows: TextRow[] = [];
    for await (const batch of host.batches(
      texts(
        all,
        columns.map((_, index) => `CAST(c${index} AS VARCHAR)`),
      ),
    )) {
      if (rows.length >= PAGE_ROWS) await show({ columns, rows: rows.splice(0) });
      const vectors = columns.map((_, index) => present(batch.getChildAt(index) ?? undefined));
      for (let row = 0; row < batch.numRows; row++) rows.push(vectors.map((vector) => vector.get(row)));
    }
    await show({ columns, rows });
  });
}
