/**
 * The typed IR: every name is resolved, every star, alias and `smelt.define` call is expanded, and every
 * expression has a type and a span. It means what the model dialect makes of it, in UTC.
 */
import type { Diagnostic, Span } from "../diagnostic.js";
import type { Relation } from "../relation.js";
import type { Clock, Window } from "../time.js";
import type { Field, SqlType } from "../types.js";

/** A column that a FROM item or a lambda binds. It is known by its identity; its name is only a hint for printing. */
export type Column = Field;

interface Typed {
  readonly type: SqlType;
  readonly span: Span;
}

/** `value` is the text of a number, a string, `true` or `false`. Dates and the like are casts of a string. */
export interface Literal extends Typed {
  readonly kind: "literal";
  readonly value: string | null;
}

export interface ColumnRef extends Typed {
  readonly kind: "column";
  readonly column: Column;
}

/**
 * A scalar function or an operator, by its lower-case name: `upper`, `+`, `||`, `~~` (LIKE), `->>`, `coalesce`,
 * `list_value`, `struct_pack`, `struct_extract`, `array_extract`, `array_slice`, `unnest`, `grouping`, `try`.
 * Arguments are as written, without the casts that the overload implies; only `coalesce` has them.
 */
export interface Call extends Typed {
  readonly kind: "call";
  readonly name: string;
  readonly args: readonly Expr[];
  /** One per argument, when any is passed by name. */
  readonly argNames?: readonly (string | undefined)[] | undefined;
  /** The result can differ between runs: `random()`, `now()`. */
  readonly volatile?: boolean | undefined;
}

/** An implicit cast is one that the binder adds: to the operands of a comparison, CASE, COALESCE, IN or VALUES. */
export interface Cast extends Typed {
  readonly kind: "cast";
  readonly operand: Expr;
  readonly mode: "strict" | "try" | "implicit";
}

export type CompareOp = "=" | "<>" | "<" | "<=" | ">" | ">=" | "IS DISTINCT FROM" | "IS NOT DISTINCT FROM";

export interface Compare extends Typed {
  readonly kind: "compare";
  readonly op: CompareOp;
  readonly left: Expr;
  readonly right: Expr;
}

export interface Between extends Typed {
  readonly kind: "between";
  readonly operand: Expr;
  readonly low: Expr;
  readonly high: Expr;
}

export interface InList extends Typed {
  readonly kind: "in";
  readonly operand: Expr;
  readonly values: readonly Expr[];
}

export interface Logical extends Typed {
  readonly kind: "and" | "or";
  readonly operands: readonly Expr[];
}

export interface Unary extends Typed {
  readonly kind: "not" | "is-null";
  readonly operand: Expr;
}

export interface Case extends Typed {
  readonly kind: "case";
  readonly branches: readonly { readonly when: Expr; readonly result: Expr }[];
  readonly otherwise: Expr;
}

/** Its type is its body's. */
export interface Lambda extends Typed {
  readonly kind: "lambda";
  readonly params: readonly Column[];
  readonly body: Expr;
}

/** The NULL order is always explicit. */
export interface Ordering {
  readonly expr: Expr;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

interface Folding extends Typed {
  /** `count(*)` is `count` with no argument. */
  readonly name: string;
  readonly args: readonly Expr[];
  readonly distinct: boolean;
  readonly filter?: Expr | undefined;
  /** The ORDER BY inside the parentheses. */
  readonly orderBy: readonly Ordering[];
}

export interface Aggregate extends Folding {
  readonly kind: "aggregate";
}

export type FrameEdge<E = Expr> =
  { readonly kind: "unbounded" | "current" } | { readonly kind: "preceding" | "following"; readonly offset: E };

export interface Frame<E = Expr> {
  readonly unit: "rows" | "range" | "groups";
  readonly start: FrameEdge<E>;
  readonly end: FrameEdge<E>;
  readonly exclude?: "current row" | "group" | "ties" | undefined;
}

export interface WindowCall extends Folding {
  readonly kind: "window";
  readonly ignoreNulls: boolean;
  readonly partitionBy: readonly Expr[];
  readonly windowOrder: readonly Ordering[];
  /** Absent for the default frame, RANGE from the partition's start to the current row. */
  readonly frame?: Frame | undefined;
}

export interface Subquery extends Typed {
  readonly kind: "scalar" | "exists";
  readonly query: Query;
}

/** `operand op ANY (query)`. IN is `= ANY`; ALL is the negation of an ANY. */
export interface AnySubquery extends Typed {
  readonly kind: "any";
  readonly op: CompareOp;
  readonly operand: Expr;
  readonly query: Query;
}

export type Expr =
  | Literal
  | ColumnRef
  | Call
  | Cast
  | Compare
  | Between
  | InList
  | Logical
  | Unary
  | Case
  | Lambda
  | Aggregate
  | WindowCall
  | Subquery
  | AnySubquery;

interface Bound {
  /** A hint: printers make aliases unique. */
  readonly alias: string;
  /** By position, one for each column of what is read. Names are unique within a FROM item. */
  readonly columns: readonly Column[];
  readonly span: Span;
}

/** Its columns have the stored names. */
export interface Scan extends Bound {
  readonly kind: "scan";
  readonly relation: Relation;
  /** The model, source or seed that is read, or the label of an undeclared table. */
  readonly input: string;
  readonly clock?: Clock | undefined;
  /** Reads only the rows whose clock lies in one of these windows. */
  readonly within?: readonly Window[] | undefined;
}

/**
 * A named query that refers to nothing outside itself: a CTE, an ephemeral model, a view that is seen through or a
 * table function. It is known by its identity and has no scope, so printers gather them into one WITH.
 */
export interface Cte {
  readonly name: string;
  readonly query: Query;
  readonly materialized?: boolean | undefined;
}

export interface CteRef extends Bound {
  readonly kind: "cte";
  readonly cte: Cte;
}

/** A subquery in FROM. It is lateral when it refers to columns on its left. */
export interface Derived extends Bound {
  readonly kind: "derived";
  readonly query: Query;
}

export interface Values extends Bound {
  readonly kind: "values";
  readonly rows: readonly (readonly Expr[])[];
}

/** `unnest(list)`, `range(...)` or `generate_series(...)` in FROM; a second column is the ordinality. May be lateral. */
export interface Generator extends Bound {
  readonly kind: "generator";
  readonly name: "unnest" | "range" | "generate_series";
  readonly args: readonly Expr[];
}

/** The rows of the previous round, inside the step of a `Recursive`. */
export interface WorkingTable extends Bound {
  readonly kind: "working";
}

export type JoinType = "inner" | "left" | "right" | "full" | "semi" | "anti";

/** USING and NATURAL are already conditions. A cross join is an inner join without one. */
export interface Join {
  readonly kind: "join";
  readonly type: JoinType;
  readonly asof: boolean;
  readonly left: From;
  readonly right: From;
  readonly on?: Expr | undefined;
  readonly span: Span;
}

export type FromItem = Scan | CteRef | Derived | Values | Generator | WorkingTable;
export type From = FromItem | Join;

export interface Item {
  readonly name: string;
  readonly expr: Expr;
}

export interface Grouping {
  /** Empty for an aggregate over all rows. */
  readonly keys: readonly Expr[];
  /** Positions in `keys`; only for ROLLUP, CUBE and GROUPING SETS. */
  readonly sets?: readonly (readonly number[])[] | undefined;
}

/** Every clause is in terms of the columns of `from`: aliases and ordinals are replaced by their expressions. */
export interface Select {
  readonly kind: "select";
  readonly items: readonly Item[];
  readonly from?: From | undefined;
  readonly where?: Expr | undefined;
  /** Present whenever the query aggregates. */
  readonly group?: Grouping | undefined;
  readonly having?: Expr | undefined;
  readonly qualify?: Expr | undefined;
  /** `on` is empty for a plain DISTINCT. */
  readonly distinct?: { readonly on: readonly Expr[] } | undefined;
  readonly orderBy?: readonly Ordering[] | undefined;
  readonly limit?: Expr | undefined;
  readonly offset?: Expr | undefined;
  readonly span: Span;
}

/** Branches match by position and already have the types of `columns`. ORDER BY and LIMIT go on a Select around it. */
export interface SetOperation {
  readonly kind: "set";
  readonly op: "union" | "intersect" | "except";
  readonly all: boolean;
  readonly branches: readonly Query[];
  readonly columns: readonly Field[];
  readonly span: Span;
}

/** Only ever the query of a `Cte`. */
export interface Recursive {
  readonly kind: "recursive";
  readonly all: boolean;
  readonly anchor: Query;
  readonly step: Query;
  readonly columns: readonly Field[];
  readonly span: Span;
}

/** SQL of the model dialect that is kept as text, around the tables it reads. Only that dialect's own engine runs it. */
export interface Opaque {
  readonly kind: "opaque";
  readonly parts: readonly (string | Query)[];
  readonly columns: readonly Field[];
  /** Why the IR cannot hold it. */
  readonly reason: Diagnostic;
  readonly span: Span;
}

export type Query = Select | SetOperation | Recursive | Opaque;
