/** A template names production's tables. Where an environment keeps one elsewhere, the text is made to name that. */
import type { Span } from "../core/diagnostic.js";
import type { Project } from "../core/model/project.js";
import { quoteTable } from "../core/quote.js";
import type { TableName } from "../core/relation.js";
import { type Edit, edit } from "../core/syntax/splice.js";
import { nameAt, spanOf } from "../core/syntax/tokens.js";
import { isSymbol, type Token } from "../core/token.js";
import type { CompileContext } from "./context.js";
import { namesOf } from "./names.js";

const hasMoved = ({ nodes }: Project): boolean => nodes.some(({ usualTable }) => usualTable);

export const placeOfTable = (project: Project, table: TableName): TableName =>
  (hasMoved(project) ? namesOf(project).at(table)?.table : undefined) ?? table;

/** `tokens` are those of `sql`, without comments. A name without a schema counts only where a query reads a table. */
export async function relocations(ws: CompileContext, sql: Span, tokens: readonly Token[]): Promise<Edit[]> {
  const { project, frontEnd } = ws;
  if (!hasMoved(project)) return [];
  const names = namesOf(project);
  const references = await frontEnd.references(sql, project).catch(() => []);
  const bare = new Set(references.flatMap(({ path, span }) => (path.length === 1 ? span.start : [])));
  return tokens.flatMap((token, at) => {
    const { path } = isSymbol(tokens[at - 1], ".") ? { path: [] } : nameAt(tokens, at);
    const lengths = [3, 2, ...(bare.has(token.span.start) ? [1] : [])].filter((length) => length <= path.length);
    const moved = lengths.flatMap((length) => {
      const table = names.table(path.slice(0, length));
      const node = table && names.at(table);
      if (!node?.usualTable) return [];
      const catalog = node.table.catalog ?? (length === 3 ? table?.catalog : undefined);
      return edit(spanOf(tokens.slice(at, at + 2 * length - 1)), quoteTable({ ...node.table, catalog }));
    });
    return moved.slice(0, 1);
  });
}
