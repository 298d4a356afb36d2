import type {
  Aggregate,
  Call,
  Cast,
  Column,
  Expr,
  Generator,
  Join,
  Lambda,
  Literal,
  Opaque,
  Query,
  Scan,
  WindowCall,
} from "../../core/ir/nodes.js";
import type { Printed } from "./layout.js";

/** What a dialect may ask of the statement being printed. */
export interface Printer {
  readonly dialect: Dialect;
  expr(expr: Expr): Printed;
  query(query: Query): string;
  column(column: Column): string;
  /** The body of a lambda, with names for its parameters that hide nothing. */
  lambda(lambda: Lambda): { readonly params: readonly string[]; readonly body: string };
}

/** The spellings on which engines differ. The rest of SQL is printed in one way for all. */
export interface Dialect {
  name(name: string): string;
  literal(literal: Literal): Printed;
  cast(cast: Cast, printer: Printer): Printed;
  call(call: Call, printer: Printer): Printed;
  lambda(params: readonly string[], body: string): string;
  /** An aggregate, or what stands before a window's OVER. */
  folding(call: Aggregate | WindowCall, printer: Printer): string;
  /** What a scan reads, before `within` and the alias. */
  relation(scan: Scan): string;
  /** Without the alias. */
  generator(generator: Generator, printer: Printer): string;
  /** Such as `LEFT JOIN`, for a join that has a condition. */
  join(join: Join): string;
  opaque(query: Opaque): string;
  /** The engine applies the casts that the IR calls implicit, so comparisons and CASE need not spell them. */
  readonly castsImplicitly: boolean;
  /** It takes MATERIALIZED on a CTE. */
  readonly materializes: boolean;
}
