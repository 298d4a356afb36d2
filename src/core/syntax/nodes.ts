/** The syntax tree: a query as it is written, before any name is resolved. */
import type { Span } from "../diagnostic.js";
import type { CompareOp, Frame, JoinType } from "../ir/nodes.js";

interface Placed {
  readonly span: Span;
}

/** A node as the model dialect spells it. It costs a round trip, so it is asked for only where needed. */
export type Spelling = () => Promise<string>;

export interface Constant extends Placed {
  readonly kind: "number" | "string" | "boolean";
  readonly text: string;
}

export interface Name extends Placed {
  readonly kind: "name";
  readonly path: readonly string[];
}

export interface ColumnName {
  readonly table?: string | undefined;
  readonly name: string;
}

/** `*`, `t.*` or `COLUMNS(...)`. */
export interface Star extends Placed {
  readonly kind: "star";
  readonly qualifier?: string | undefined;
  /** `COLUMNS(...)`: the expression around it is repeated for each column. */
  readonly repeats: boolean;
  readonly exclude: readonly ColumnName[];
  readonly replace: readonly { readonly name: string; readonly expr: Expr }[];
  readonly rename: readonly { readonly from: ColumnName; readonly to: string }[];
  /** A star without qualifier or changes that picks columns by a pattern, a list or a lambda. */
  readonly pattern?: Spelling | undefined;
}

export interface Ordering {
  readonly expr: Expr;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

export interface Argument {
  readonly name?: string | undefined;
  readonly value: Expr;
}

export interface Over {
  readonly partitionBy: readonly Expr[];
  readonly orderBy: readonly Ordering[];
  readonly frame?: Frame<Expr> | undefined;
  readonly ignoreNulls: boolean;
}

/** A function or an operator, by its lower-case name. The qualifier is a schema, or the first argument of a dot call. */
export interface Call extends Placed {
  readonly kind: "call";
  readonly name: string;
  readonly args: readonly Argument[];
  readonly qualifier?: readonly string[] | undefined;
  readonly distinct?: boolean | undefined;
  readonly filter?: Expr | undefined;
  readonly orderBy?: readonly Ordering[] | undefined;
  readonly over?: Over | undefined;
}

export interface Case extends Placed {
  readonly kind: "case";
  readonly branches: readonly { readonly when: Expr; readonly result: Expr }[];
  readonly otherwise: Expr;
}

export interface Lambda extends Placed {
  readonly kind: "lambda";
  readonly params: readonly string[];
  readonly body: Expr;
}

export interface AnySubquery extends Placed {
  readonly kind: "any";
  readonly op: CompareOp;
  readonly operand: Expr;
  readonly query: Query;
}

export type Expr =
  | Constant
  | Name
  | Star
  | Call
  | Case
  | Lambda
  | AnySubquery
  | (Placed &
      (
        | { readonly kind: "null" }
        /** `#1`. */
        | { readonly kind: "position"; readonly position: number }
        /** `x.key` and `x[key]`. */
        | { readonly kind: "field" | "index"; readonly operand: Expr; readonly key: Expr }
        | { readonly kind: "cast"; readonly operand: Expr; readonly type: string; readonly mode: "strict" | "try" }
        | { readonly kind: "compare"; readonly op: CompareOp; readonly left: Expr; readonly right: Expr }
        | { readonly kind: "between"; readonly operand: Expr; readonly low: Expr; readonly high: Expr }
        | { readonly kind: "in"; readonly operand: Expr; readonly values: readonly Expr[] }
        | { readonly kind: "and" | "or"; readonly operands: readonly Expr[] }
        /** "unpack" is `*COLUMNS(...)` among arguments. */
        | { readonly kind: "not" | "is-null" | "unpack"; readonly operand: Expr }
        | { readonly kind: "scalar" | "exists"; readonly query: Query }
      ));

export interface Item {
  readonly expr: Expr;
  readonly alias?: string | undefined;
  /** The name of an expression that has no alias. */
  readonly spelling: Spelling;
}

export interface Aliased extends Placed {
  readonly alias?: string | undefined;
  readonly columnAliases: readonly string[];
}

export interface Table extends Aliased {
  readonly kind: "table";
  readonly path: readonly string[];
}

/** A table function or a file name, with nothing in it that needs resolving. */
export interface External extends Aliased {
  readonly kind: "external";
  readonly name: string;
  readonly spelling: Spelling;
}

export interface Generator extends Aliased {
  readonly kind: "generator";
  readonly name: "unnest" | "range" | "generate_series";
  readonly args: readonly Expr[];
  readonly ordinality: boolean;
}

export interface Values extends Aliased {
  readonly kind: "values";
  readonly rows: readonly (readonly Expr[])[];
}

export interface Join extends Placed {
  readonly kind: "join";
  readonly type: JoinType;
  readonly asof: boolean;
  readonly left: From;
  readonly right: From;
  readonly on?: Expr | undefined;
  readonly using: readonly string[] | "natural";
}

/** One member of the IN list of a PIVOT or an UNPIVOT. */
export interface PivotEntry {
  readonly values: readonly Expr[];
  readonly alias?: string | undefined;
}

export interface Pivot extends Aliased {
  readonly kind: "pivot";
  readonly source: From;
  readonly aggregates: readonly Item[];
  readonly axes: readonly { readonly keys: readonly Expr[]; readonly entries: readonly PivotEntry[] }[];
  /** When empty, every column that the pivot does not use. */
  readonly groups: readonly string[];
}

export interface Unpivot extends Aliased {
  readonly kind: "unpivot";
  readonly source: From;
  readonly nameColumn: string;
  readonly valueColumns: readonly string[];
  readonly entries: readonly PivotEntry[];
  readonly includeNulls: boolean;
}

export type From =
  | Table
  | External
  | Generator
  | Values
  | Join
  | Pivot
  | Unpivot
  | (Aliased & { readonly kind: "derived"; readonly query: Query });

export interface Cte {
  readonly name: string;
  readonly columnAliases: readonly string[];
  readonly query: Query;
  readonly materialized?: boolean | undefined;
}

interface Modified extends Placed {
  readonly ctes: readonly Cte[];
  readonly orderBy: readonly Ordering[];
  readonly limit?: Expr | undefined;
  readonly offset?: Expr | undefined;
}

export interface Select extends Modified {
  readonly kind: "select";
  readonly items: readonly Item[];
  readonly distinct?: { readonly on: readonly Expr[] } | undefined;
  readonly from?: From | undefined;
  readonly where?: Expr | undefined;
  /** `sets` holds positions in `keys`. A plain GROUP BY has one set. */
  readonly group?:
    | "all"
    | { readonly keys: readonly Expr[]; readonly sets: readonly (readonly number[])[] }
    | undefined;
  readonly having?: Expr | undefined;
  readonly qualify?: Expr | undefined;
}

export interface SetOperation extends Modified {
  readonly kind: "set";
  readonly op: "union" | "intersect" | "except";
  readonly all: boolean;
  readonly byName: boolean;
  readonly branches: readonly Query[];
}

/** A UNION that is the body of a CTE under WITH RECURSIVE. */
export interface Recursive extends Modified {
  readonly kind: "recursive";
  readonly name: string;
  readonly columnAliases: readonly string[];
  readonly all: boolean;
  readonly anchor: Query;
  readonly step: Query;
}

export type Query = Select | SetOperation | Recursive;
