import { failure, type Span } from "../../../core/diagnostic.js";
import { limits } from "../../../core/limits.js";
import type { Query } from "../../../core/syntax/nodes.js";
import type { RawExpr, RawFrom, RawQuery } from "./tree.js";

/** What turning a node of DuckDB's parse tree into ours needs. */
export interface Adapter {
  /** Of the node being adapted. A node that the parser made up has its parent's. */
  readonly span: Span;
  readonly depth: number;
  locate(node: object): Span | undefined;
  query(node: RawQuery, parent: Adapter): Query;
  spellExpression(node: RawExpr): Promise<string>;
  spellTable(node: RawFrom): Promise<string>;
}

export const tooDeep = (span: Span): Error =>
  failure({
    code: "too-large",
    message: `The SQL is nested more than ${limits.nesting} deep.`,
    help: "Name parts of it in CTEs, or split the work between several models.",
    span,
  });

export function enter(node: object, parent: Adapter): Adapter {
  const span = parent.locate(node) ?? parent.span;
  if (parent.depth > limits.nesting) throw tooDeep(span);
  return { ...parent, span, depth: parent.depth + 1 };
}
