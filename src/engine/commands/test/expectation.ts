/** Compares what a test's query gives with its expected rows, on the columns that those name. */

import { duckdbQuery } from "../../../compiler/duckdb-query.js";
import { present } from "../../../core/diagnostic.js";
import { conform, derived, outputsOf } from "../../../core/ir/build.js";
import type { Query } from "../../../core/ir/nodes.js";
import type { UnitTest } from "../../../core/model/assertions.js";
import { type Field, findNamed, isFloat, isNumeric, type SqlType, types } from "../../../core/types.js";
import { diffRows, type RowDiff, type Side } from "../../rows/row-diff.js";
import type { Workspace } from "../../workspace.js";
import { ownColumns, refuseUnknownColumns, scaleOf, typedRows, type WrittenColumn, written } from "./mock-rows.js";

const options = { samples: 20, tolerance: { relative: 1e-9, absolute: 1e-6 } };

/** The actual type, unless it would round an expected value into a match. */
function comparedAs(type: SqlType, column: WrittenColumn): SqlType {
  const hasTime = column.cells.some((cell) => typeof cell === "string" && cell.includes(":"));
  if (type.kind === "NULL") return types.VARCHAR;
  if (type.kind === "DATE" && hasTime) return types.TIMESTAMP;
  const scale = scaleOf(column);
  const wouldRound = isNumeric(type) && !isFloat(type) && scale > (type.kind === "DECIMAL" ? type.scale : 0);
  return wouldRound ? { kind: "DECIMAL", precision: 38, scale } : type;
}

/** DuckDB reads staged rows in the order in which they came. */
const numbered = (rows: Query): Query =>
  duckdbQuery([{ name: "#", type: types.BIGINT }, ...outputsOf(rows)])`SELECT row_number() OVER (), * FROM ${rows}`;

export type Expectation = (actual: Side) => Promise<RowDiff>;

export async function expectationOf(ws: Workspace, test: UnitTest, query: Query): Promise<Expectation> {
  const rows = await written(ws, test.expected);
  const outputs = derived(query, "actual").columns;
  refuseUnknownColumns(rows, outputs, `The result of ${test.name}`, test.span);
  const named = ownColumns(rows).map(({ name }): Field => {
    const output = present(findNamed(outputs, name));
    const column = "columns" in rows ? findNamed(rows.columns, name) : undefined;
    return column ? { ...output, type: comparedAs(output.type, column) } : output;
  });
  const fields = named.length > 0 ? named : outputs;
  const expected = "query" in rows ? rows.query : typedRows(rows, fields);

  return async (actual) => {
    const local = await ws.local();
    if (!test.checkOrder) {
      const beside = actual.backend.traits.dialect === "duckdb" ? actual : { backend: local };
      return diffRows(ws, { ...beside, query: expected }, { ...actual, query: conform(actual.query, fields) }, options);
    }
    return local.transaction(async (transaction) => {
      const staged = await transaction.stageBatches(
        outputs,
        (actual.transaction ?? actual.backend).batches(actual.query),
      );
      const side = (of: Query): Side => ({ backend: local, transaction, query: numbered(of) });
      return diffRows(ws, side(await transaction.stage(expected)), side(conform(staged, fields)), options);
    });
  };
}
