/**
 * Each combiner as SQL of the model dialect, whose binder gives the states their types.
 * Combining states gives states, so one query serves for new partitions and corrected ones.
 * Stored partials are known by a digest of their text, so a change of spelling makes them stale.
 */
import type { Aggregate, Ordering } from "../../core/ir/nodes.js";
import type { Combiner } from "../../core/keys/combiners.js";
import { quoteText } from "../../core/quote.js";

interface State {
  /** An aggregate call over rows, and the rows that it takes besides the aggregate's own FILTER. */
  readonly partial: string;
  readonly only?: string | undefined;
  /** An aggregate over states. */
  readonly combine: string;
}

/** Names the aggregate's arguments, then its ORDER BY keys, and its states. Both count from 0. */
interface Names {
  argument(index: number): string;
  state(index: number): string;
  /** Texts that differ may be equal. */
  readonly collates: boolean;
}

export interface CombinerSql {
  readonly states: readonly State[];
  /** The aggregate's value, from the combined states. */
  readonly finish: string;
}

type Rule<Kind> = (combiner: Extract<Combiner, { kind: Kind }>, aggregate: Aggregate, names: Names) => CombinerSql;

const direction = ({ descending, nullsFirst }: Ordering): string[] => [
  descending ? "DESC" : "ASC",
  nullsFirst ? "NULLS FIRST" : "NULLS LAST",
];

const ratio = (numerator: string, denominator: string, { state }: Names): CombinerSql => ({
  states: [numerator, denominator].map((partial, at) => ({ partial, combine: `sum(${state(at)})` })),
  finish: `CAST(${state(0)} AS DOUBLE) / ${state(1)}`,
});

/** Where rows whose value is NULL are skipped, the winning key must skip them too. */
const extreme: Rule<"extreme"> = ({ best, skipsNulls }, _, { argument, state }) => {
  const call = `arg_${best}${skipsNulls ? "" : "_null"}`;
  const only = skipsNulls ? `${argument(0)} IS NOT NULL` : undefined;
  const states = [
    { partial: `${call}(${argument(0)}, ${argument(1)})`, combine: `${call}(${state(0)}, ${state(1)})` },
    { partial: `${best}(${argument(1)})`, only, combine: `${best}(${state(1)})` },
  ];
  return { states, finish: state(0) };
};

/** Also counts the rows: a state of no rows must not win. */
const chosenRow: Rule<"chosen-row"> = ({ end, skipsNulls }, { orderBy }, { argument, state }) => {
  const order = (name: (index: number) => string): string =>
    orderBy.map((each, at) => `${at === 0 ? " ORDER BY" : ","} ${name(at + 1)} ${direction(each).join(" ")}`).join("");
  const only = skipsNulls ? `${argument(0)} IS NOT NULL` : undefined;
  const rows = state(orderBy.length + 1);
  const kept = [0, ...orderBy.map((_, at) => at + 1)].map((at) => ({
    partial: `${end}(${argument(at)}${order(argument)})`,
    only,
    combine: `${end}(${state(at)}${order(state)}) FILTER (WHERE ${rows} > 0)`,
  }));
  return { states: [...kept, { partial: "count(*)", only, combine: `sum(${rows})` }], finish: state(0) };
};

/** `list_distinct` ignores collations. Sorting and comparing do not. */
const sortedSet = (list: string, collates: boolean): string =>
  collates
    ? `list_transform([list_sort(${list})], lambda s: list_filter(s, lambda v, i: i = 1 OR v <> s[i - 1]))[1]`
    : `list_sort(list_distinct(${list}))`;

/** Its first state is the sorted set of the values that are not NULL. */
const overSet: Rule<"set"> = ({ gives }, { args: [, separator], orderBy: [order] }, { argument, state, collates }) => {
  const [value, set, hasNull] = [argument(0), state(0), state(1)];
  const values = {
    partial: `list(DISTINCT ${value} ORDER BY ${value})`,
    only: `${value} IS NOT NULL`,
    combine: sortedSet(`flatten(list(${set}) FILTER (WHERE ${set} IS NOT NULL))`, collates),
  };
  const sorted = (list: string): string =>
    order ? `list_sort(${list}, ${direction(order).map(quoteText).join(", ")})` : list;
  const between = (separator?.kind === "literal" ? separator.value : undefined) ?? ",";
  const finish = {
    count: `coalesce(len(${set}), 0)`,
    sum: `list_sum(${set})`,
    mean: `list_avg(${set})`,
    // A list keeps NULL as a value, and is itself NULL when there are no rows.
    list: sorted(`CASE WHEN ${hasNull} THEN list_append(coalesce(${set}, []), NULL) ELSE ${set} END`),
    text: `array_to_string(${sorted(set)}, ${quoteText(between)})`,
  }[gives];
  const nulls = { partial: `bool_or(${value} IS NULL)`, combine: `bool_or(${hasNull})` };
  return { states: gives === "list" ? [values, nulls] : [values], finish };
};

export function combinerSql(combiner: Combiner, aggregate: Aggregate, names: Names): CombinerSql {
  const [value, weight, state] = [
    aggregate.args.length > 0 ? names.argument(0) : "*",
    names.argument(1),
    names.state(0),
  ];
  switch (combiner.kind) {
    case "simple":
      return {
        states: [{ partial: `${combiner.partial}(${value})`, combine: `${combiner.combine}(${state})` }],
        finish: state,
      };
    case "mean":
      return ratio(`sum(${value})`, `count(${value})`, names);
    case "weighted-mean":
      return ratio(`sum(${value} * ${weight})`, `sum(CASE WHEN ${value} IS NOT NULL THEN ${weight} ELSE 0 END)`, names);
    case "extreme":
      return extreme(combiner, aggregate, names);
    case "chosen-row":
      return chosenRow(combiner, aggregate, names);
    case "set":
      return overSet(combiner, aggregate, names);
  }
}
