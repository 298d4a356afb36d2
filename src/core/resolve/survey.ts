/** What each name in a query stands for, and where. It is resolved as when mistakes are collected, so none stops it. */
import { IngotError, type Span } from "../diagnostic.js";
import type { Column, FromItem, Item, Query } from "../ir/nodes.js";
import { queryOf } from "../ir/walk.js";
import { mended } from "../syntax/mend.js";
import type * as syntax from "../syntax/nodes.js";
import type { Token } from "../token.js";
import type { Catalog } from "./catalog.js";
import { search } from "./mistakes.js";
import type { Language } from "./oracle.js";
import { read } from "./resolve.js";
import type { Entry, Match, Observer, Scope } from "./scope.js";

export interface Survey {
  /** Of the text as it was mended. The spans below are in that text, or in the functions that it calls. */
  readonly tokens: readonly Token[];
  /** Undefined for SQL that cannot be mended. */
  readonly query: Query | undefined;
  /** Then the types of computed columns may be wrong. */
  readonly isMended: boolean;
  readonly names: readonly { readonly node: syntax.Name; readonly scope: Scope; readonly match: Match | undefined }[];
  readonly tables: readonly { readonly node: syntax.Table; readonly scope: Scope; readonly from: FromItem }[];
  readonly items: readonly { readonly node: syntax.Item; readonly item: Item }[];
  readonly lists: readonly { readonly after: Span; readonly entries: readonly Entry[] }[];
  /** Those that nothing reads too. */
  readonly ctes: readonly { readonly node: syntax.Cte; readonly query: Query }[];
  readonly owners: ReadonlyMap<Column, FromItem>;
}

type Read = Awaited<ReturnType<typeof read>>;
type Growing<T> = T extends readonly (infer Member)[] ? Member[] : never;
type Notes = { readonly [Key in "names" | "tables" | "items" | "lists" | "ctes"]: Growing<Survey[Key]> } & {
  readonly owners: Map<Column, FromItem>;
};

const ifMistake = (error: unknown): undefined => {
  if (!(error instanceof IngotError)) throw error;
};

const observerOf = ({ names, tables, items, lists, ctes, owners }: Notes): Observer => ({
  name: (node, scope, match) => void names.push({ node, scope, match }),
  item: (node, resolved) => void items.push(...resolved.map((item) => ({ node, item }))),
  listed: (after, entries) => void lists.push({ after, entries }),
  from(node, scope, { from }) {
    if (from.kind === "join") return;
    for (const column of from.columns) owners.set(column, from);
    if (node.kind === "table") tables.push({ node, scope, from });
  },
  async cte(node, binding) {
    const query = queryOf(await binding.open(node.name, node.query.span).catch(ifMistake));
    if (query) ctes.push({ node, query });
  },
});

export async function survey(written: Span, catalog: Catalog, { parser, oracle }: Language): Promise<Survey> {
  const tokensOf = async (sql: Span): Promise<readonly Token[]> => (await parser.tokenize(sql).catch(ifMistake)) ?? [];
  /** What the tree cannot hold, such as a sample, is cut away like what is unfinished. */
  const attempt = (sql: Span): Promise<Read | undefined> =>
    read(sql, catalog, parser)
      .then((text) => text.tree() && text)
      .catch(ifMistake);
  const parses = async (sql: Span): Promise<boolean> => (await attempt(sql)) !== undefined;
  const asWritten = await attempt(written);
  const sql = asWritten ? written : await mended(written, await tokensOf(written), parses);
  const text = asWritten ?? (await attempt(sql));
  const notes: Notes = { names: [], tables: [], items: [], lists: [], ctes: [], owners: new Map() };
  const found = text && (await search({ read: text, catalog, oracle, observer: observerOf(notes) }, []));
  return { ...notes, query: found?.query, tokens: await tokensOf(sql), isMended: !asWritten };
}
