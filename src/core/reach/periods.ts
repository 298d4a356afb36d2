/** Keys such as `year(t), month(t)` tell one period of `t` from every other, as `date_trunc('month', t)` does. */
import type { Span } from "../diagnostic.js";
import { and, call, compare, conjuncts, text } from "../ir/build.js";
import type { Expr, Query } from "../ir/nodes.js";
import type { Grain } from "../time.js";
import { isInteger, types } from "../types.js";
import { fieldOf, textConstant } from "./constants.js";
import { Variables } from "./variables.js";

/** A value from which these fields of a time can be read back. */
export interface Label {
  readonly time: Expr;
  readonly fields: readonly string[];
  /** Equal labels of one form have equal fields. */
  readonly form: string;
  readonly span: Span;
}

/** Finest first. */
const telling: readonly (readonly [Grain, readonly string[]])[] = [
  ["hour", ["year", "month", "day", "hour"]],
  ["day", ["year", "month", "day"]],
  ["week", ["isoyear", "week"]],
  ["week", ["yearweek"]],
  ["month", ["year", "month"]],
  ["quarter", ["year", "quarter"]],
  ["year", ["year"]],
];

const specifiers = new Map([
  ["%Y", "year"],
  ["%m", "month"],
  ["%d", "day"],
  ["%H", "hour"],
  ["%G", "isoyear"],
  ["%V", "week"],
]);

export function labelOf(expr: Expr): Label | undefined {
  if (expr.kind === "cast") {
    const label = expr.mode !== "try" && isInteger(expr.type) ? labelOf(expr.operand) : undefined;
    return label && (isInteger(expr.operand.type) || /^(%[YmdHGV])+$/.test(label.form)) ? label : undefined;
  }
  const { field = "", time: whole } = fieldOf(expr) ?? {};
  if (whole && telling.some(([, fields]) => fields.includes(field)))
    return { time: whole, fields: [field], form: field, span: expr.span };
  const [time, format] = expr.kind === "call" && expr.name === "strftime" ? expr.args : [];
  const form = textConstant(format);
  if (!time || form === undefined) return undefined;
  const fields = (form.match(/%./g) ?? []).flatMap((each) => specifiers.get(each) ?? []);
  return { time, form, fields, span: expr.span };
}

interface Period {
  readonly time: Expr;
  readonly grain: Grain;
  /** The label that gives its finest field. */
  readonly span: Span;
}

/** The period that these labels of one time tell. */
function periodOf(labels: readonly Label[]): Period | undefined {
  const giving = (field: string): Label | undefined => labels.find(({ fields }) => fields.includes(field));
  const [grain, fields = []] = telling.find(([, needed]) => needed.every(giving)) ?? [];
  const finest = fields.map(giving).at(-1);
  return grain && finest && { time: finest.time, grain, span: finest.span };
}

/** Those whose times are the same, together. */
function byTimes<T extends readonly Label[]>(tuples: readonly T[]): T[][] {
  const variables = new Variables();
  const groups = new Map<string, T[]>();
  for (const tuple of tuples) {
    const key = String(tuple.map(({ time }) => variables.of(time)).sort());
    groups.set(key, [...(groups.get(key) ?? []), tuple]);
  }
  return [...groups.values()];
}

/** The periods that rows share when they share these keys. */
export function periodsOf(keys: readonly Expr[]): Period[] {
  const labels = keys.flatMap((key) => labelOf(key) ?? []).map((label) => [label]);
  return byTimes(labels).flatMap((group) => periodOf(group.flat()) ?? []);
}

const startOf = ({ time, grain, span }: Period): Expr => ({
  ...call("date_trunc", [text(grain), time], types.TIMESTAMP),
  span,
});

function withPeriods(keys: readonly Expr[]): readonly Expr[] {
  const periods = periodsOf(keys);
  return periods.length > 0 ? [...keys, ...periods.map(startOf)] : keys;
}

function withEqualPeriods(condition: Expr): Expr {
  const pairs = conjuncts(condition).flatMap((each) => {
    const [left, right] = each.kind === "compare" && each.op === "=" ? [each.left, each.right].map(labelOf) : [];
    return left && right && left.form === right.form ? [[left, right] as const] : [];
  });
  const implied = byTimes(pairs).flatMap((group) => {
    const [first, period] = [group[0], periodOf(group.flat())];
    if (!first || !period) return [];
    const start = ({ time }: Label): Expr => startOf({ ...period, time, span: condition.span });
    return { ...compare("=", start(first[0]), start(first[1])), span: condition.span };
  });
  return implied.length > 0 ? { ...and([condition, ...implied]), span: condition.span } : condition;
}

/** The same expression, with the periods that its keys or equalities imply written out. */
export function statePeriods(expr: Expr): Expr {
  if (expr.kind === "and" || expr.kind === "compare") return withEqualPeriods(expr);
  if (expr.kind !== "window") return expr;
  const partitionBy = withPeriods(expr.partitionBy);
  return partitionBy === expr.partitionBy ? expr : { ...expr, partitionBy };
}

export function groupByPeriods(query: Query): Query {
  if (query.kind !== "select" || !query.group || query.group.sets) return query;
  const keys = withPeriods(query.group.keys);
  return keys === query.group.keys ? query : { ...query, group: { keys } };
}
