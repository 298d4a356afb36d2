/** DuckDB's chunks as Arrow batches. The chunks' columns have wire types. */
import type { DuckDBDataChunk } from "@duckdb/node-api";
import duckdb from "@duckdb/node-bindings";
import { Data, DataType, RecordBatch, type Schema, Struct } from "apache-arrow";
import { failure } from "../../core/diagnostic.js";
import type { Field } from "../../core/types.js";
import { arrowSchema } from "../arrow/schema.js";
import { bytesOf, isValid, readStrings, STRING_BYTES, type Validity, validityBytes, validityOf } from "./vectors.js";
import { INTERVAL_BYTES, LIST_BYTES } from "./wire.js";

/** The rows wanted of a vector that holds `size`: all in order, or those `picked`, as the elements of lists are. */
interface Rows {
  readonly size: number;
  readonly picked?: readonly number[] | undefined;
}

function bitmap(length: number, isSet: (row: number) => boolean): Uint8Array {
  const bits = new Uint8Array(validityBytes(length));
  for (let row = 0; row < length; row++) if (isSet(row)) bits[row >> 3] = (bits[row >> 3] ?? 0) | (1 << (row & 7));
  return bits;
}

function entriesOf(vector: duckdb.Vector, { size, picked }: Rows, width: number): Uint8Array<ArrayBuffer> {
  const all = bytesOf(vector, size * width);
  if (!picked) return all;
  const chosen = new Uint8Array(picked.length * width);
  picked.forEach((row, at) => {
    chosen.set(all.subarray(row * width, (row + 1) * width), at * width);
  });
  return chosen;
}

/** DuckDB's lists may lie anywhere in their child vector, and may overlap. Arrow's lie end to end. */
function listElements(entries: Uint32Array, validity: Validity): { offsets: Int32Array; picked: number[] } {
  const offsets = new Int32Array(entries.length / 4 + 1);
  const picked: number[] = [];
  for (let row = 0; row < offsets.length - 1; row++) {
    const [start = 0, length = 0] = isValid(validity, row) ? [entries[row * 4], entries[row * 4 + 2]] : [];
    for (let at = 0; at < length; at++) picked.push(start + at);
    offsets[row + 1] = picked.length;
  }
  return { offsets, picked };
}

function inNanoseconds(intervals: ArrayBuffer, validity: Validity): Int32Array {
  const halves = new BigInt64Array(intervals);
  for (let row = 0; row < halves.length / 2; row++) {
    const nanoseconds = isValid(validity, row) ? (halves[row * 2 + 1] ?? 0n) * 1000n : 0n;
    if (BigInt.asIntN(64, nanoseconds) !== nanoseconds) {
      throw failure({
        code: "value-out-of-range",
        message: "An interval holds more than 292 years as hours, minutes and seconds, which Arrow cannot carry.",
        help: "Express it in days, or cast it to text.",
      });
    }
    halves[row * 2 + 1] = nanoseconds;
  }
  return new Int32Array(intervals);
}

/** Under a NULL struct the children's memory is not initialised, so `parent` masks them. */
function readVector(vector: duckdb.Vector, type: DataType, rows: Rows, parent?: Validity): Data {
  const { picked } = rows;
  const length = picked?.length ?? rows.size;
  const own = validityOf(vector, rows.size);
  const validity =
    own && (picked || parent)
      ? bitmap(length, (row) => isValid(parent, row) && isValid(own, picked?.[row] ?? row))
      : (own ?? parent);
  const data = (offsets?: Int32Array, values?: ArrayLike<unknown>, children?: Data[]): Data =>
    new Data(type, 0, length, validity ? -1 : 0, [offsets, values, validity] as never, children);

  if (DataType.isStruct(type)) {
    const children = type.children.map((child, index) =>
      readVector(duckdb.struct_vector_get_child(vector, index), child.type, rows, validity),
    );
    return data(undefined, undefined, children);
  }
  if (DataType.isList(type) || DataType.isMap(type)) {
    const elements = listElements(new Uint32Array(entriesOf(vector, rows, LIST_BYTES).buffer), validity);
    const size = duckdb.list_vector_get_size(vector);
    const inOrder = elements.picked.length === size && elements.picked.every((row, at) => row === at);
    const childRows = { size, picked: inOrder ? undefined : elements.picked };
    const children = type.children.map((child) =>
      readVector(duckdb.list_vector_get_child(vector), child.type, childRows),
    );
    return data(elements.offsets, undefined, children);
  }
  if (DataType.isUtf8(type) || DataType.isBinary(type)) {
    const { offsets, bytes } = readStrings(entriesOf(vector, rows, STRING_BYTES), validity);
    return data(offsets, bytes);
  }
  if (DataType.isBool(type)) {
    const bytes = entriesOf(vector, rows, 1);
    return data(
      undefined,
      bitmap(length, (row) => bytes[row] !== 0),
    );
  }
  if (DataType.isInterval(type)) {
    return data(undefined, inNanoseconds(entriesOf(vector, rows, INTERVAL_BYTES).buffer, validity));
  }
  const width = type.ArrayType.BYTES_PER_ELEMENT * (DataType.isDecimal(type) ? 4 : 1);
  return data(undefined, new type.ArrayType(entriesOf(vector, rows, width).buffer));
}

function toBatch({ chunk, rowCount }: DuckDBDataChunk, schema: Schema): RecordBatch {
  const children = schema.fields.map((field, index) =>
    readVector(duckdb.data_chunk_get_vector(chunk, index), field.type, { size: rowCount }),
  );
  return new RecordBatch(schema, new Data(new Struct(schema.fields), 0, rowCount, 0, undefined, children));
}

export async function* toBatches(
  chunks: AsyncIterable<DuckDBDataChunk>,
  columns: readonly Field[],
): AsyncGenerator<RecordBatch> {
  const schema = arrowSchema(columns);
  for await (const chunk of chunks) yield toBatch(chunk, schema);
}
