/** Between ingot's Arrow types and Spark's. Most differ only in name, so their bytes are copied whole. */
import { isUtf8 } from "node:buffer";
import { Data, type DataType, RecordBatch, RecordBatchStreamWriter, Struct } from "apache-arrow";
import { present } from "../../../core/diagnostic.js";
import { heldType, structOf } from "../../../core/held-types.js";
import { type Field, mapLeafTypes, type SqlType, storedType, types } from "../../../core/types.js";
import { innerTypes } from "../../../dialects/spark/types.js";
import { arrowSchema } from "../../arrow/schema.js";
import { valueAt } from "../from-arrow.js";
import { toData } from "../to-arrow.js";
import { entryType } from "../wire.js";

/** The type in which Spark sends and takes values of this one. */
export const sentType = (type: SqlType): SqlType =>
  heldType(mapLeafTypes(storedType(type), (leaf) => (leaf.kind === "OTHER" ? types.VARCHAR : leaf)));

const childTypes = (type: SqlType): readonly SqlType[] => (type.kind === "MAP" ? [entryType(type)] : innerTypes(type));

const lengthOf = (parts: readonly { readonly length: number }[]): number =>
  parts.reduce((sum, { length }) => sum + length, 0);

function bitsOf(parts: readonly Data[], isSet: (part: Data, row: number) => boolean): Uint8Array {
  const bits = new Uint8Array(Math.ceil(lengthOf(parts) / 64) * 8);
  let at = 0;
  for (const part of parts)
    for (let row = 0; row < part.length; row++, at++)
      if (isSet(part, row)) bits[at >> 3] = (bits[at >> 3] ?? 0) | (1 << (at & 7));
  return bits;
}

const isTrue = ({ values, offset }: Data, row: number): boolean =>
  ((values[(offset + row) >> 3] >> ((offset + row) & 7)) & 1) === 1;

function offsetsOf(parts: readonly Data[]): Int32Array {
  const offsets = new Int32Array(lengthOf(parts) + 1);
  let at = 0;
  for (const { valueOffsets, length } of parts) {
    const shift = (offsets[at] ?? 0) - valueOffsets[0];
    for (let row = 1; row <= length; row++) offsets[++at] = valueOffsets[row] + shift;
  }
  return offsets;
}

/** The part of a column's values, or of its list's elements, that its rows cover. */
const spanOf = ({ valueOffsets, length, stride }: Data): readonly [start: number, end: number] =>
  valueOffsets ? [valueOffsets[0], valueOffsets[length]] : [0, length * stride];

function valuesOf(parts: readonly Data[], { ArrayType }: DataType): ArrayLike<unknown> {
  const pieces = parts.map((part) => part.values.subarray(...spanOf(part)));
  const values = new ArrayType(lengthOf(pieces));
  let at = 0;
  for (const piece of pieces) {
    values.set(piece, at);
    at += piece.length;
  }
  return values;
}

function childOf(part: Data, index: number): Data {
  const [child, [start, end]] = [present(part.children[index]), spanOf(part)];
  return part.valueOffsets ? child.slice(start, end - start) : child;
}

/** Spark lets text hold any bytes. A value that starts inside a character spoils the one before it too. */
function isSoundText(part: Data): boolean {
  const [start, end] = spanOf(part);
  const startsInside = (at: number): boolean => at < end && (part.values[at] & 0xc0) === 0x80;
  return isUtf8(part.values.subarray(start, end)) && !part.valueOffsets.subarray(0, part.length).some(startsInside);
}

const hasSameBytes = (part: Data, arrow: DataType): boolean =>
  String(part.type) === String(arrow) && (String(arrow) !== "Utf8" || isSoundText(part));

/** Pieces of a column of the type `from`, as one column of the type `to`. */
function joined(pieces: readonly Data[], from: SqlType, to: SqlType, arrow: DataType): Data {
  const parts = pieces.filter(({ length }) => length > 0);
  const [inner, wanted] = [childTypes(from), childTypes(to)];
  const isNested = inner.length > 0 && wanted.length > 0;
  const canBeCopied = parts.length > 0 && parts.every((part) => hasSameBytes(part, arrow));
  if (!isNested && !canBeCopied) {
    const values = parts.flatMap((part) => Array.from({ length: part.length }, (_, row) => valueAt(part, from, row)));
    return toData(values, to, arrow);
  }
  const nulls = parts.reduce((sum, part) => sum + part.nullCount, 0);
  const validity = nulls > 0 ? bitsOf(parts, (part, row) => part.getValid(row)) : undefined;
  const offsets = isNested ? to.kind !== "STRUCT" : ["Utf8", "Binary"].includes(String(arrow));
  const values = isNested ? undefined : to.kind === "BOOLEAN" ? bitsOf(parts, isTrue) : valuesOf(parts, arrow);
  const children = wanted.map((type, index) =>
    joined(
      parts.map((part) => childOf(part, index)),
      present(inner[index]),
      type,
      present(arrow.children[index]).type,
    ),
  );
  const buffers = [offsets ? offsetsOf(parts) : undefined, values, validity];
  return new Data(arrow, 0, lengthOf(parts), nulls, buffers as never, children);
}

function batchOf(batches: readonly RecordBatch[], from: readonly Field[], to: readonly Field[]): RecordBatch {
  const schema = arrowSchema(to);
  const pieces = batches.map(({ data }) => data);
  const data = joined(pieces, structOf(from), structOf(to), new Struct(schema.fields));
  return new RecordBatch(schema, data as Data<Struct>);
}

const asSent = (columns: readonly Field[]): Field[] =>
  columns.map(({ type }, index) => ({ name: `c${index}`, type: sentType(type) }));

export const fromSpark = (batch: RecordBatch, columns: readonly Field[]): RecordBatch =>
  batchOf([batch], asSent(columns), columns);

/** An Arrow stream of one batch, since Spark 4.0 would read no further. */
export function toSpark(batches: readonly RecordBatch[], columns: readonly Field[]): Uint8Array {
  return RecordBatchStreamWriter.writeAll([batchOf(batches, columns, asSent(columns))]).toUint8Array(true);
}

/** Undefined for a single row. */
export function halves(batches: readonly RecordBatch[]): readonly (readonly RecordBatch[])[] | undefined {
  if (batches.length > 1) return [batches.slice(0, batches.length >> 1), batches.slice(batches.length >> 1)];
  const batch = present(batches[0]);
  const middle = batch.numRows >> 1;
  return middle === 0 ? undefined : [[batch.slice(0, middle)], [batch.slice(middle, batch.numRows)]];
}
