/** A query's columns as a table stores them. */

import type { Field } from "../types.js";
import { sameType, storedType } from "../types.js";
import { bindColumns, conform, outputsOf } from "./build.js";
import type { Query } from "./nodes.js";

export const storedColumns = (query: Query): Field[] =>
  bindColumns(outputsOf(query)).map(({ name, type }) => ({ name, type: storedType(type) }));

export function asStored(query: Query, columns: readonly Field[]): Query {
  const outputs = outputsOf(query);
  const isStored = columns.every(
    ({ name, type }, at) => outputs[at]?.name === name && sameType(type, outputs[at].type),
  );
  return isStored ? query : conform(query, columns);
}
