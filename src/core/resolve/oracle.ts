import type { Diagnostic, Span } from "../diagnostic.js";
import type { Aggregate, Call, CompareOp, Expr, WindowCall } from "../ir/nodes.js";
import type { Parser } from "../syntax/parser.js";
import type { Spliced } from "../syntax/splice.js";
import { type Field, leafTypes, type SqlType, types } from "../types.js";

/** How values meet: as the results of one CASE, in a column of VALUES or of a UNION, or in a comparison. */
export type Meeting = "result" | "values" | "union" | CompareOp;

/** The model dialect's binder. What it turns down is thrown as `Unresolved`. */
export interface TypeOracle {
  parseType(text: string, span: Span): Promise<SqlType>;
  /** The node's own `type` is ignored. */
  resultType(call: Call | Aggregate | WindowCall): Promise<SqlType>;
  /** The type that all are cast to. A literal adapts to the others. */
  commonType(operands: readonly Expr[], meeting: Meeting, span: Span): Promise<SqlType>;
  /** The dialect has it without an extension or a macro. `inFrom` asks for a table function. */
  isBuiltIn(name: string, inFrom: boolean): Promise<boolean>;
  isAggregate(name: string, arity: number): Promise<boolean>;
  isVolatile(name: string, arity: number): boolean;
  /** The names that a select list gives over a table with these columns. */
  selectedNames(selectList: string, columns: readonly string[], span: Span): Promise<readonly string[]>;
  /** A mistake in a query that reads no table, if the binder can say where it is. */
  findMistake(sql: Spliced): Promise<Diagnostic | undefined>;
  /** A subquery with these columns and no rows. */
  emptyTable(fields: readonly Field[]): string;
}

/** The model dialect, as far as resolving needs it. */
export interface Language {
  readonly parser: Parser;
  readonly oracle: TypeOracle;
}

const isUnknown = (expr: Expr): boolean =>
  expr.kind !== "literal" && leafTypes(expr.type).some(({ kind }) => kind === "NULL");

/** Chooses no overload for a value whose type is not known yet. */
export const withUnknowns = (oracle: TypeOracle): TypeOracle => ({
  ...oracle,
  resultType: async (call) => (call.args.some(isUnknown) ? types.NULL : oracle.resultType(call)),
});
