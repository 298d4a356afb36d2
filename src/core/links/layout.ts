/** How a query can be kept by key, as far as its SQL decides that. It is plain data. */
import type { Query } from "../ir/nodes.js";
import { MOST_UNSHARED, pruned, unshared, unsharedSize, unwrapped } from "../ir/unshare.js";
import { columnsAmong, nodesOf, scansOf } from "../ir/walk.js";
import type { Clause } from "../reach/clause.js";
import { type Field, isCollated } from "../types.js";
import type { Rules } from "./keys.js";
import { linksOf } from "./links.js";
import { relianceOnOrder, sortOf } from "./order.js";
import { Stager, type Stages } from "./stages.js";

export interface Layout extends Rules {
  readonly stages: Stages;
  /** With partial aggregates, for when the groups turn out to be few and large. */
  readonly forFewGroups?: Stages | undefined;
  /** Its rows are stored in the order of its ORDER BY. */
  readonly isOrdered: boolean;
  /** It relies on the order of a table that is stored sorted, which may be by a column that it does not read. */
  readonly readsOrder: boolean;
}

export interface LayoutOptions {
  /** The target gives all text a collation. */
  readonly collates: boolean;
  /** The user has given up the order of the rows for increments. */
  readonly ignoresOrder?: boolean;
  /** An input is stored in the order of its ORDER BY. */
  readonly readsSorted: boolean;
  /** No part of it may be kept in a helper table. */
  readonly inOneStage?: boolean;
  /** Why no increment will do, whatever the SQL. */
  readonly obstacle?: Clause | undefined;
}

/** Its rows can change while every input that ingot watches stays the same. */
export function unpredictableIn(query: Query): Clause | undefined {
  const { exprs, froms, queries } = nodesOf(query);
  const volatile = exprs.find((expr) => expr.kind === "call" && expr.volatile);
  if (volatile) return { span: volatile.span, says: "its value can differ from one run to the next" };
  const external = froms.find((from) => from.kind === "scan" && from.relation.kind === "external");
  if (external) return { span: external.span, says: "it reads what is not declared as a source" };
  const opaque = queries.find((each) => each.kind === "opaque");
  return (
    opaque && { span: opaque.reason.span ?? opaque.span, says: "ingot runs this SQL as text, and cannot see into it" }
  );
}

function obstacleIn(query: Query, { ignoresOrder, readsSorted }: LayoutOptions): Clause | undefined {
  const cut = query.kind === "select" ? (query.limit ?? query.offset) : undefined;
  if (cut) return { span: cut.span, says: "LIMIT or OFFSET chooses among all rows" };
  const last = ignoresOrder ? undefined : sortOf(query);
  if (last) return { span: last.expr.span, says: "it ends in ORDER BY, so its rows are stored in that order" };
  const isSorted = readsSorted || nodesOf(query).queries.some((each) => each !== query && sortOf(each));
  const span = isSorted ? relianceOnOrder(query) : undefined;
  return span && { span, says: "it takes rows in the order that an earlier ORDER BY gave them" };
}

const unlinked = (query: Query, clause: Clause): Stages => [
  { id: "#", query, links: [], breaks: scansOf(query).map((scan) => ({ ...clause, scan })) },
];

/** `query` has its views inlined. `stored` gives any query with its outputs the table's names and types. */
export function layoutOf(query: Query, stored: (query: Query) => Query, options: LayoutOptions): Layout {
  const order = {
    isOrdered: sortOf(query) !== undefined && !options.ignoresOrder,
    readsOrder: options.readsSorted && relianceOnOrder(query) !== undefined,
  };
  const tooLarge =
    unsharedSize(query) > MOST_UNSHARED ? { span: query.span, says: "it is too large to analyse" } : undefined;
  const unseen = unpredictableIn(query) ?? tooLarge;
  if (unseen) return { stages: unlinked(stored(query), unseen), ...order, collates: true };

  const tree = unwrapped(stored(pruned(unshared(query))));
  const { exprs } = nodesOf(tree);
  const rules = { collates: options.collates || exprs.some(({ type }) => isCollated(type)) };
  const obstacle = options.obstacle ?? obstacleIn(query, options);
  if (obstacle) return { ...rules, stages: unlinked(tree, obstacle), ...order };
  if (options.inOneStage) return { ...rules, stages: [{ id: "#", query: tree, ...linksOf(tree, rules) }], ...order };
  const stager = new Stager(rules);
  const stages = stager.stagesOf(tree, "model");
  return { ...rules, stages, forFewGroups: stager.forFewGroups(tree, stages), ...order };
}

/** By input: the columns that some query reads, in the input's order. */
export function columnsRead(queries: readonly Query[]): Map<string, readonly Field[]> {
  const used = new Set(queries.flatMap((query) => columnsAmong(nodesOf(query).exprs)));
  const scans = queries.flatMap(scansOf);
  const isRead = (input: string, at: number): boolean =>
    scans.some(
      ({ input: other, columns }) =>
        other === input && columns.some((column, place) => place === at && used.has(column)),
    );
  return new Map(scans.map(({ input, columns }) => [input, columns.filter((_, at) => isRead(input, at))]));
}
