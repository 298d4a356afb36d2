/** The names of tables, and what a project may not name twice. */
import { type Diagnostic, distinct, IngotError, placeOf, type Span, usageError } from "../core/diagnostic.js";
import type { ProjectNode } from "../core/model/project.js";
import { type TableName, tableKey, tableLabel } from "../core/relation.js";

/** Reads `table`, `schema.table` or `catalog.schema.table`. A part may be quoted. */
export function readTableName(text: string, span: Span, defaultSchema: string): TableName {
  const written = text.match(/"[^"]+"|`[^`]+`|[^."`]+/g) ?? [];
  const parts = written.map((part) => (/^["`]/.test(part) ? part.slice(1, -1) : part));
  const [name, schema = defaultSchema, catalog, ...more] = parts.reverse();
  if (name && more.length === 0 && written.join(".") === text) return { kind: "table", catalog, schema, name };
  const message = `${text} is not the name of a table.`;
  throw usageError({ code: "bad-value", message, help: "Write schema.table.", span });
}

/** Each item whose key is taken, after the first that has it. */
function clashes<T>(items: readonly T[], keyOf: (item: T) => string): (readonly [T, T])[] {
  const seen = new Map<string, T>();
  return items.flatMap((item) => {
    const earlier = seen.get(keyOf(item));
    if (!earlier) seen.set(keyOf(item), item);
    return earlier ? [[earlier, item] as const] : [];
  });
}

export function refuseEqualNames(named: readonly { readonly name: string; readonly span: Span }[]): void {
  const mistakes = clashes(named, ({ name }) => name.toLowerCase()).map(
    ([first, second]): Diagnostic => ({
      code: "duplicate-address",
      message: `${second.name} is also declared at ${placeOf(first.span)}.`,
      help: "Rename or move one of them. Letter case does not tell names apart.",
      span: second.span,
    }),
  );
  if (mistakes.length > 0) throw new IngotError(mistakes);
}

/** Sources may share a table with each other or with a seed, but a model would overwrite it. */
export function refuseEqualTables(nodes: readonly ProjectNode[]): void {
  const models = nodes.filter((node) => node.kind === "model" && node.strategy.kind !== "ephemeral");
  const seeds = nodes.filter((node) => node.kind === "seed" && !node.ephemeral);
  const keyOf = ({ table }: ProjectNode): string => tableKey(table);
  const sources = new Map(nodes.filter(({ kind }) => kind === "source").map((node) => [keyOf(node), node]));
  const pairs = [...clashes([...seeds, ...models], keyOf), ...clashes([...sources.values(), ...models], keyOf)];
  const mistakes = pairs.map(
    ([first, second]): Diagnostic => ({
      code: "duplicate-table",
      message: `${second.name} and ${first.name} (${first.span.file.path}) would both be the table ${tableLabel(second.table)}.`,
      help: `Rename or move one of them${second.kind === "model" ? ", or give a model an alias" : ""}.`,
      span: second.span,
    }),
  );
  if (mistakes.length > 0) throw new IngotError(distinct(mistakes));
}
