import { and, outputsOf, ref } from "../../core/ir/build.js";
import type { Column, Expr } from "../../core/ir/nodes.js";
import { type KeyedWrite, keyMatch } from "../../core/plan/write.js";
import type { Field } from "../../core/types.js";

export interface Spelling {
  stored(column: Field): string;
  key(column: Field, position: number): string;
}

/** The condition on which a write deletes a row, and the SQL for each column in it. */
export function keyCondition(write: KeyedWrite, spelling: Spelling): readonly [Expr, ReadonlyMap<Column, string>] {
  const names = new Map<Column, string>();
  const named = (field: Field, sql: string): Expr => {
    const column = { ...field };
    names.set(column, sql);
    return ref(column);
  };
  const keys = outputsOf(write.keys).map((column, at) => named(column, spelling.key(column, at)));
  return [and(keyMatch(write, (column) => named(column, spelling.stored(column)), keys)), names];
}
