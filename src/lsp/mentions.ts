/** A name in the user's files, and what it stands for. */
import type { ColumnName } from "../core/algebra/column-graph.js";
import type { Span } from "../core/diagnostic.js";
import type { ProjectNode } from "../core/model/project.js";
import type { Field, SqlType } from "../core/types.js";

/** An item of a select list, or a declaration, that gives a column its name. */
export interface Naming {
  readonly span: Span;
  readonly isStar: boolean;
}

/** The way by which a column came, as far as it kept its name and its values. */
export interface Trail {
  /** In one subject's SQL, nearest first. */
  readonly namings: readonly Naming[];
  /** Where it came in, if it did. */
  readonly input?: ColumnName | undefined;
}

export interface Callable {
  readonly kind: "function" | "macro";
  readonly name: string;
  readonly span: Span;
  readonly signature: string;
}

export interface ColumnReferent {
  readonly kind: "column";
  readonly name: string;
  readonly type: SqlType | undefined;
  readonly trail: Trail;
  /** The columns of inputs that it is computed from. */
  inputs(): readonly ColumnName[];
}

export type Referent =
  | { readonly kind: "node"; readonly node: ProjectNode }
  /** A CTE, or a subquery in FROM. */
  | { readonly kind: "table"; readonly name: string; readonly span: Span; readonly columns: readonly Field[] }
  | Callable
  | ColumnReferent;

export interface Mention {
  readonly span: Span;
  readonly referent: Referent;
  /** It qualifies a column, and so is no reference to the table itself. */
  readonly isAlias?: boolean;
}

export const holds = (span: Span, path: string, offset: number): boolean =>
  span.file.path === path && span.start <= offset && offset <= span.end;

export const samePlace = (a: Span, b: Span): boolean => a.file.path === b.file.path && a.start === b.start;

/** The first place in the span where this stands as a word of its own, or else all of the span. */
export function narrowed(span: Span, word: string): Span {
  const escaped = word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const pattern = new RegExp(`(?<![\\p{L}\\p{N}_])${escaped}(?![\\p{L}\\p{N}_])`, "iu");
  const found = word === "" ? null : pattern.exec(span.file.text.slice(span.start, span.end));
  return found ? { ...span, start: span.start + found.index, end: span.start + found.index + found[0].length } : span;
}
