/** Arrow batches into a DuckDB table whose columns have wire types. */

import * as api from "@duckdb/node-api";
import duckdb from "@duckdb/node-bindings";
import { type Data, DataType, type RecordBatch } from "apache-arrow";
import { failure, present } from "../../core/diagnostic.js";
import type { TableName } from "../../core/relation.js";
import { type Field, typeText } from "../../core/types.js";
import { arrowType } from "../arrow/schema.js";
import type { Session } from "./session.js";
import { bytesOf, INLINE_BYTES, isValid, STRING_BYTES, type Validity, validityBytes } from "./vectors.js";
import { LIST_BYTES } from "./wire.js";

function fill(vector: duckdb.Vector, { buffer, byteOffset, byteLength }: ArrayBufferView): void {
  if (byteLength > 0) duckdb.copy_data_to_vector(vector, 0, buffer as ArrayBuffer, byteOffset, byteLength);
}

/** DuckDB wants the children of a NULL struct to be NULL too. */
function validityFor(data: Data, parent: Validity): Validity {
  if (data.nullCount === 0) return parent;
  const bits = new Uint8Array(validityBytes(data.length)).fill(0xff);
  for (let row = 0; row < data.length; row++) {
    if (!data.getValid(row) || !isValid(parent, row)) bits[row >> 3] = (bits[row >> 3] ?? 0) & ~(1 << (row & 7));
  }
  return bits;
}

/** All the bytes go onto the vector's heap as one string, and each row then points into it. */
function fillStrings(vector: duckdb.Vector, { values, valueOffsets, length }: Data, validity: Validity): void {
  const first: number = valueOffsets[0];
  const bytes: Uint8Array = values.subarray(first, valueOffsets[length]);
  let [low, high] = [0, 0];
  if (bytes.length > INLINE_BYTES) {
    duckdb.vector_assign_string_element_len(vector, 0, bytes);
    const [stored, , ...pointer] = new Uint32Array(bytesOf(vector, STRING_BYTES).buffer);
    const rejected = !isValid(duckdb.vector_get_validity(vector, 8) ?? undefined, 0);
    if (rejected || stored !== bytes.length) {
      throw failure({
        code: "bad-text",
        message: "A text column holds bytes that are not UTF-8.",
        help: "Mend the value at its source, or make the column binary.",
      });
    }
    [low = 0, high = 0] = pointer;
  }
  const entries = new Uint8Array(length * STRING_BYTES);
  const words = new Uint32Array(entries.buffer);
  for (let row = 0; row < length; row++) {
    if (!isValid(validity, row)) continue;
    const start = valueOffsets[row] - first;
    const size = valueOffsets[row + 1] - first - start;
    words[row * 4] = size;
    const inlined = size <= INLINE_BYTES ? size : 4;
    for (let at = 0; at < inlined; at++) entries[row * STRING_BYTES + 4 + at] = bytes[start + at] ?? 0;
    if (size <= INLINE_BYTES) continue;
    words[row * 4 + 2] = low + start;
    words[row * 4 + 3] = high + (low + start >= 2 ** 32 ? 1 : 0);
  }
  fill(vector, entries);
}

function fillLists(vector: duckdb.Vector, { valueOffsets, length, children }: Data): void {
  const first: number = valueOffsets[0];
  const size = valueOffsets[length] - first;
  const entries = new Uint32Array((length * LIST_BYTES) / 4);
  for (let row = 0; row < length; row++) {
    entries[row * 4] = valueOffsets[row] - first;
    entries[row * 4 + 2] = valueOffsets[row + 1] - valueOffsets[row];
  }
  fill(vector, entries);
  duckdb.list_vector_reserve(vector, size);
  duckdb.list_vector_set_size(vector, size);
  writeVector(duckdb.list_vector_get_child(vector), present(children[0]).slice(first, size));
}

function inMicroseconds({ values, length }: Data): BigInt64Array {
  const halves = new BigInt64Array(Int32Array.from(values.subarray(0, length * 4)).buffer);
  return halves.map((half, at) => (at % 2 === 1 ? half / 1000n : half));
}

function writeVector(vector: duckdb.Vector, data: Data, parent?: Validity): void {
  const { type, length } = data;
  if (length === 0) return;
  const validity = validityFor(data, parent);
  if (DataType.isStruct(type)) {
    data.children.forEach((child, index) => {
      writeVector(duckdb.struct_vector_get_child(vector, index), child, validity);
    });
  } else if (DataType.isList(type) || DataType.isMap(type)) fillLists(vector, data);
  else if (DataType.isUtf8(type) || DataType.isBinary(type)) fillStrings(vector, data, validity);
  else if (DataType.isInterval(type)) fill(vector, inMicroseconds(data));
  else if (DataType.isBool(type)) {
    fill(
      vector,
      new Uint8Array(length).map((_, row) => Number(isValid(data.values, data.offset + row))),
    );
  } else fill(vector, data.values.subarray(0, length * data.stride));
  if (!validity) return;
  duckdb.vector_ensure_validity_writable(vector);
  duckdb.copy_data_to_vector_validity(vector, 0, validity.buffer as ArrayBuffer, 0, validity.length);
}

/** What decides how a type's buffers are read. Names of children, time zones and precision do not. */
function layout(type: DataType): string {
  if (DataType.isDecimal(type)) return `Decimal${type.bitWidth}(${type.scale})`;
  if (DataType.isTimestamp(type)) return `Timestamp(${type.unit})`;
  return type.children?.length ? `${type.typeId}<${type.children.map((child) => layout(child.type))}>` : String(type);
}

/** Buffers are copied blindly, so a batch of another layout must not get that far. */
function checkLayout(batch: RecordBatch, columns: readonly Field[]): void {
  columns.forEach(({ name, type }, index) => {
    const found = batch.data.children[index]?.type;
    if (found && layout(found) === layout(arrowType(type))) return;
    throw failure({
      code: "batch-mismatch",
      message: `Column ${name} is ${typeText(type)}, but its rows arrived as ${found ?? "nothing"}.`,
      help: `Send it as the Arrow type ${arrowType(type)}.`,
    });
  });
}

export async function appendBatches(
  session: Session,
  table: TableName,
  columns: readonly Field[],
  batches: AsyncIterable<RecordBatch>,
): Promise<void> {
  const appender = await session.call((connection) =>
    connection.createAppender(table.name, table.schema, table.catalog),
  );
  const chunk = api.DuckDBDataChunk.create(columns.map((_, index) => appender.columnType(index)));
  const capacity = duckdb.vector_size();
  const append = async (batch: RecordBatch): Promise<void> => {
    for (let start = 0; start < batch.numRows; start += capacity) {
      const rows = Math.min(capacity, batch.numRows - start);
      chunk.reset();
      chunk.rowCount = rows;
      batch.data.children.slice(0, columns.length).forEach((data, index) => {
        writeVector(duckdb.data_chunk_get_vector(chunk.chunk, index), data.slice(start, rows));
      });
      appender.appendDataChunk(chunk);
    }
  };
  try {
    for await (const batch of batches) {
      checkLayout(batch, columns);
      await session.call(() => append(batch));
    }
    await session.call(async () => appender.flushSync());
  } finally {
    appender.clear();
    appender.closeSync();
  }
}
