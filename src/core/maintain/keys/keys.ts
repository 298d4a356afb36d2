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
  readonly terms: readonly Term[];
  readonly keys: Query;
  readonly count: number;
  /** For each term. Where there is none, plain equality lets storage skip rows. */
  readonly hasNull: readonly boolean[];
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

function questionOn({ keys }: Pick<KeySet, "keys">): Question {
  const from = asItem(keys, "_keys");
  return { from, values: [countOf(), ...from.columns.map((column) => countOf(ref(column)))] };
}

/**
 * `changesOf` gives the changed rows of a link's input, and `placed` lets a lookup read earlier stages.
 * Undefined where a dry run cannot know them.
 */
export async function* keysReached(
  links: readonly Link[],
  { changesOf, placed }: { changesOf(link: Link): Query; placed(query: Query): Query },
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
  const answers = yield* ask([...guards, ...drafts.map(questionOn)]);
  if (!answers) return undefined;
  const failed = guards.find((_, at) => answers[at]?.[0] !== 0n);
  if (failed) return { nullIn: failed.link };
  const numbers = answers.slice(guards.length).map((answer) => answer.map(Number));
  const sets = drafts.map((draft, at): KeySet => {
    const [count = 0, ...filled] = numbers[at] ?? [];
    return { ...draft, count, hasNull: filled.map((each) => each < count) };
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
