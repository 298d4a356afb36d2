import type { Span } from "../diagnostic.js";
import type { Cte, Opaque } from "../ir/nodes.js";
import type { Relation } from "../relation.js";
import type { Definitions } from "../syntax/expand.js";
import type { Clock } from "../time.js";
import type { Field } from "../types.js";

/** A table's name as it is written, with any `smelt.` or `ingot.` prefix. `cte` is the part after `#`. */
export interface TableReference {
  readonly path: readonly string[];
  readonly cte?: string | undefined;
  readonly span: Span;
}

export type TableBinding =
  | {
      readonly kind: "stored";
      readonly relation: Relation;
      readonly input: string;
      readonly columns: readonly Field[];
      readonly clock?: Clock | undefined;
    }
  | { readonly kind: "inline"; readonly cte: Cte };

export type { Definitions };

/** What names outside a query stand for. A CTE or a parameter in scope is never asked about. */
export interface Catalog extends Definitions {
  /** Throws a diagnostic for a name that stands for nothing. */
  table(reference: TableReference): Promise<TableBinding>;
  /** The columns of SQL that only the target can bind: a table function, a PIVOT without a list, a macro. */
  probe(query: Opaque): Promise<readonly Field[]>;
  /** Whether the target has a macro or an extension's function of this name. */
  hasFunction(name: string): Promise<boolean>;
}
