/** The keys that changed rows lead to, and the rows of a query that have them. */
import { present } from "../../diagnostic.js";
import { derived, isNull, ref, selectAll } from "../../ir/build.js";
import { asItem, concatenated, countOf, itemsFor, select } from "../../ir/compose.js";
import type { From, FromItem, Query } from "../../ir/nodes.js";
import { withNewColumns } from "../../ir/unshare.js";
import { SAME } from "../../links/joins.js";
import { type Link, shapeOf, type Term } from "../../links/links.js";
import { type Filter, filtering, type Narrowing, restrictItem } from "../../links/restrict.js";
import { valuesFor } from "../../links/values.js";
import type { Planner } from "../../plan/plan.js";
import { stage } from "../../plan/plan.js";
import { ask, type Question } from "./numbers.js";

/** The values of one link, or of several that have one shape. They stay in the target. */
export interface KeySet {
  readonly terms: readonly Pick<Term, "position" | "op">[];
  readonly keys: Query;
  readonly count: number;
  /** For each term. Where there is none, plain equality lets storage skip rows. */
  readonly hasNull: readonly boolean[];
  /** How many stored rows have one of them, where that was asked. */
  readonly matched: number;
}

export type Reached = { readonly sets: readonly KeySet[] } | { readonly nullIn: Link };

function filterOf({ terms, keys, hasNull }: Pick<KeySet, "terms" | "keys" | "hasNull">, rows: FromItem): Filter {
  const tests = terms.map(({ position: at, op }, position) => ({
    expr: ref(present(rows.columns[at])),
    op: op === SAME && !hasNull[position] ? ("=" as const) : op,
    position,
  }));
  return { tests, keys };
}

function questionsOn(set: Pick<KeySet, "terms" | "keys">, stored: Query | undefined): Question[] {
  const from = asItem(set.keys, "_keys");
  const own = { from, values: [countOf(), ...from.columns.map((column) => countOf(ref(column)))] };
  const rows = stored && derived(withNewColumns(stored), "_stored");
  return rows
    ? [own, { from: filtering("semi", rows, filterOf({ ...set, hasNull: [] }, rows)), values: [countOf()] }]
    : [own];
}

/**
 * `changesOf` gives the changed rows of a link's input, and `placed` lets a lookup read earlier stages.
 * With `stored`, the rows there that have the keys are counted.
 * Undefined where a dry run cannot know them.
 */
export async function* keysReached(
  links: readonly Link[],
  { changesOf, placed }: { changesOf(link: Link): Query; placed(query: Query): Query },
  stored: Query | undefined,
): Planner<Reached | undefined> {
  const valuesOf = (link: Link, values: Link["unlessNull"]): Query =>
    withNewColumns(placed(valuesFor(link, values, changesOf(link))));
  const drafts: Pick<KeySet, "terms" | "keys">[] = [];
  for (const shape of new Set(links.map(shapeOf))) {
    const alike = links.filter((link) => shapeOf(link) === shape);
    const [first, ...others] = alike.map((link) =>
      valuesOf(
        link,
        link.terms.map(({ value }) => value),
      ),
    );
    const distinct = {
      ...selectAll(derived(concatenated(present(first), ...others), "_values")),
      distinct: { on: [] },
    };
    drafts.push({ terms: present(alike[0]).terms, keys: yield* stage(`keys_${drafts.length + 1}`, distinct) });
  }
  const guards = links.flatMap((link) =>
    link.unlessNull.map((value) => {
      const from = derived(valuesOf(link, [value]), "_values");
      return { link, from, where: isNull(ref(present(from.columns[0]))), values: [countOf()] };
    }),
  );
  const answers = yield* ask([...guards, ...drafts.flatMap((draft) => questionsOn(draft, stored))]);
  if (!answers) return undefined;
  const failed = guards.find((_, at) => answers[at]?.[0] !== 0n);
  if (failed) return { nullIn: failed.link };
  const numbers = answers.slice(guards.length).map((answer) => answer.map(Number));
  const sets = drafts.map((draft): KeySet => {
    const [[count = 0, ...filled] = [], [matched = 0] = []] = numbers.splice(0, stored ? 2 : 1);
    return { ...draft, count, hasNull: filled.map((each) => each < count), matched };
  });
  return { sets: sets.filter(({ count }) => count > 0) };
}

/** The rows that have a key of any set, each as often as the query has it. There must be a set. */
export function havingKeys(query: Query, sets: readonly KeySet[], narrowing: Narrowing): Query {
  const [first, ...others] = sets.map((set, at) => {
    const all = asItem(withNewColumns(query), "_rows");
    const rows = restrictItem(all, filterOf(set, all), narrowing);
    if (at === 0 && rows.kind === "derived") return rows.query;
    const unmatched = sets
      .slice(0, at)
      .reduce((from: From, earlier) => filtering("anti", from, filterOf(earlier, rows)), rows);
    return select(itemsFor(rows.columns), unmatched);
  });
  return concatenated(present(first, "set of keys"), ...others);
}
