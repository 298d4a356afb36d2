/**
 * How each aggregate is split into states that can be combined.
 * Combining states gives states, so one query serves for new partitions and corrected ones.
 */
import type { Aggregate, Ordering } from "../ir/nodes.js";
import { sameExpr } from "../resolve/grouping.js";
import { isNumeric } from "../types.js";

export interface State {
  /** An aggregate call over rows, and the rows that it takes besides the aggregate's own FILTER. */
  readonly partial: string;
  readonly only?: string;
  /** An aggregate over states. */
  readonly combine: string;
}

/** Names the aggregate's arguments, then its ORDER BY keys, and its states. Both count from 0. */
export interface Names {
  argument(index: number): string;
  state(index: number): string;
  /** Texts that differ may be equal. */
  readonly collates?: boolean;
}

export interface Combiner {
  readonly states: readonly State[];
  /** The aggregate's value, from the combined states. */
  readonly finish: string;
}

type Rule = (aggregate: Aggregate, names: Names) => Combiner | undefined;

const direction = ({ descending, nullsFirst }: Ordering): string =>
  `${descending ? "DESC" : "ASC"} NULLS ${nullsFirst ? "FIRST" : "LAST"}`;

const simple =
  (partial: string, combine = partial): Rule =>
  ({ args }, { argument, state }) =>
    args.length > 1
      ? undefined
      : {
          states: [
            { partial: `${partial}(${args.length === 0 ? "*" : argument(0)})`, combine: `${combine}(${state(0)})` },
          ],
          finish: state(0),
        };

const ratio = (numerator: string, denominator: string, { state }: Names): Combiner => ({
  states: [
    { partial: numerator, combine: `sum(${state(0)})` },
    { partial: denominator, combine: `sum(${state(1)})` },
  ],
  finish: `CAST(${state(0)} AS DOUBLE) / ${state(1)}`,
});

const average: Rule = ({ args: [value] }, names) =>
  value && isNumeric(value.type) ? ratio(`sum(${names.argument(0)})`, `count(${names.argument(0)})`, names) : undefined;

const weightedAverage: Rule = (_, names) => {
  const [value, weight] = [names.argument(0), names.argument(1)];
  return ratio(`sum(${value} * ${weight})`, `sum(CASE WHEN ${value} IS NOT NULL THEN ${weight} ELSE 0 END)`, names);
};

/** The plain forms skip rows whose value is NULL, so the winning key must skip them too. */
const extreme =
  (call: string, best: "min" | "max"): Rule =>
  ({ args }, { argument, state }) =>
    args.length !== 2
      ? undefined
      : {
          states: [
            { partial: `${call}(${argument(0)}, ${argument(1)})`, combine: `${call}(${state(0)}, ${state(1)})` },
            {
              partial: `${best}(${argument(1)})`,
              ...(!call.endsWith("_null") && { only: `${argument(0)} IS NOT NULL` }),
              combine: `${best}(${state(1)})`,
            },
          ],
          finish: state(0),
        };

/** Keeps the chosen row's sort keys, and how many rows there were: a state of no rows must not win. */
const chosenRow =
  (call: "first" | "last", skipsNulls: boolean): Rule =>
  ({ orderBy }, { argument, state }) => {
    const order = (name: (index: number) => string): string =>
      orderBy.length === 0
        ? ""
        : ` ORDER BY ${orderBy.map((each, at) => `${name(at + 1)} ${direction(each)}`).join(", ")}`;
    const only = skipsNulls ? { only: `${argument(0)} IS NOT NULL` } : {};
    const rows = state(orderBy.length + 1);
    const kept = [0, ...orderBy.map((_, at) => at + 1)].map((at) => ({
      partial: `${call}(${argument(at)}${order(argument)})`,
      combine: `${call}(${state(at)}${order(state)}) FILTER (WHERE ${rows} > 0)`,
      ...only,
    }));
    return { states: [...kept, { partial: "count(*)", combine: `sum(${rows})`, ...only }], finish: state(0) };
  };

const each = (names: string, rule: Rule): (readonly [string, Rule])[] => names.split(" ").map((name) => [name, rule]);

/** DISTINCT makes no difference to these. */
const idempotent = ["min", "max", "bool_and", "bool_or", "bit_and", "bit_or"];

const plainRules = new Map<string, Rule>([
  ...[...idempotent, "bit_xor", "product"].flatMap((name) => each(name, simple(name))),
  ...each("count", simple("count", "sum")),
  ...each("count_if countif", simple("count_if", "sum")),
  ...each("sum fsum kahan_sum sumkahan", simple("sum")),
  ...each("avg mean favg", average),
  ...each("weighted_avg wavg", weightedAverage),
  ...each("arg_max argmax max_by", extreme("arg_max", "max")),
  ...each("arg_min argmin min_by", extreme("arg_min", "min")),
  ...each("arg_max_null", extreme("arg_max_null", "max")),
  ...each("arg_min_null", extreme("arg_min_null", "min")),
  ...each("first arbitrary", chosenRow("first", false)),
  ...each("last", chosenRow("last", false)),
  ...each("any_value", chosenRow("first", true)),
]);

/** `list_distinct` ignores collations. Sorting and comparing do not. */
const sortedSet = (list: string, collates = false): string =>
  collates
    ? `list_transform([list_sort(${list})], lambda s: list_filter(s, lambda v, i: i = 1 OR v <> s[i - 1]))[1]`
    : `list_sort(list_distinct(${list}))`;

/** The sorted set of the values that are not NULL. */
const valueSet = ({ argument, state, collates }: Names): State => ({
  partial: `list(DISTINCT ${argument(0)} ORDER BY ${argument(0)})`,
  only: `${argument(0)} IS NOT NULL`,
  combine: sortedSet(`flatten(list(${state(0)}) FILTER (WHERE ${state(0)} IS NOT NULL))`, collates),
});

const overSet =
  (finish: (set: string) => string): Rule =>
  ({ args }, names) =>
    args.length === 1 ? { states: [valueSet(names)], finish: finish(names.state(0)) } : undefined;

/** A set can be sorted only by its own values. */
function sorted({ args: [value], orderBy: [order, ...others] }: Aggregate, list: string): string | undefined {
  if (!order) return list;
  if (!value || others.length > 0 || !sameExpr(order.expr, value)) return undefined;
  return `list_sort(${list}, '${order.descending ? "DESC" : "ASC"}', 'NULLS ${order.nullsFirst ? "FIRST" : "LAST"}')`;
}

/** A list keeps NULL as a value, and is itself NULL when there are no rows. */
const distinctList: Rule = (aggregate, names) => {
  const [set, hasNull] = [names.state(0), names.state(1)];
  const finish = sorted(aggregate, `CASE WHEN ${hasNull} THEN list_append(coalesce(${set}, []), NULL) ELSE ${set} END`);
  const nulls = { partial: `bool_or(${names.argument(0)} IS NULL)`, combine: `bool_or(${hasNull})` };
  return finish === undefined ? undefined : { states: [valueSet(names), nulls], finish };
};

const distinctText: Rule = (aggregate, names) => {
  const [, separator] = aggregate.args;
  const list = sorted(aggregate, names.state(0));
  if (list === undefined || (separator && (separator.kind !== "literal" || separator.value === null))) return undefined;
  const between = (separator?.value ?? ",").replaceAll("'", "''");
  return { states: [valueSet(names)], finish: `array_to_string(${list}, '${between}')` };
};

const distinctRules = new Map<string, Rule>([
  ...idempotent.flatMap((name) => each(name, simple(name))),
  ...each(
    "count",
    overSet((set) => `coalesce(len(${set}), 0)`),
  ),
  ...each(
    "sum",
    overSet((set) => `list_sum(${set})`),
  ),
  ...each(
    "avg mean",
    overSet((set) => `list_avg(${set})`),
  ),
  ...each("list array_agg", distinctList),
  ...each("string_agg group_concat listagg", distinctText),
]);

/** By its name alone: its arguments may still rule it out. */
export const hasCombiner = (name: string, distinct: boolean): boolean =>
  (distinct ? distinctRules : plainRules).has(name);

/** Undefined for an aggregate whose value cannot be had from those of parts of its rows. */
export const combinerOf = (aggregate: Aggregate, names: Names): Combiner | undefined =>
  (aggregate.distinct ? distinctRules : plainRules).get(aggregate.name)?.(aggregate, names);
