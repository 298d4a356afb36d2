import { type Diagnostic, IngotError, type Span } from "../diagnostic.js";
import type { Tokenize } from "../token.js";
import type { Query } from "./nodes.js";
import type { Range, Spliced } from "./splice.js";

/** A table's name that is no CTE in scope and no file. The range is in the parsed text and starts at the name. */
export interface TableMention extends Range {
  readonly path: readonly string[];
  readonly aliased: boolean;
}

export interface CallMention {
  /** In lower case, without a schema. */
  readonly name: string;
  readonly inFrom: boolean;
  readonly arity: number;
  /** The text literals among its arguments, and in those that are lists. */
  readonly texts: readonly string[];
  /** Some argument is no literal. */
  readonly isComputed: boolean;
}

export interface Parsed {
  readonly tables: readonly TableMention[];
  /** Some table is missing from `tables`, since the parser gives it no place, as in `TABLE t`. */
  hasUnplacedTable(): boolean;
  /** The paths that stand in FROM as if they were tables. */
  files(): readonly string[];
  calls(): readonly CallMention[];
  /** Some call has a dot in its name, so it may be one of the project's functions. */
  readonly hasQualifiedCall: boolean;
  /** It holds a PIVOT that takes its columns from the data. */
  readonly columnsDependOnRows: boolean;
  /** Throws `Unresolved` for SQL that the tree cannot hold. */
  tree(): Query;
}

export interface Parser {
  readonly tokenize: Tokenize;
  /** Throws a diagnostic unless the text is one query. */
  parse(sql: Spliced): Promise<Parsed>;
}

/** ingot could not make sense of the SQL. The target still may, so this is a mistake only once the target agrees. */
export class Unresolved extends IngotError {
  readonly reason: Diagnostic;

  constructor(reason: Diagnostic, others: readonly Diagnostic[] = []) {
    super([reason, ...others]);
    this.reason = reason;
  }
}

export const UNSUPPORTED = "unsupported-sql";

export const unsupported = (what: string, span: Span): Unresolved =>
  new Unresolved({
    code: UNSUPPORTED,
    message: `ingot cannot analyse ${what}.`,
    help: "Write it another way, or move it into a view or a table that is rebuilt whole.",
    span,
  });
