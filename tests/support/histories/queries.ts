/**
 * Random queries that stack freely. Every relation has a key `k`, which may be NULL, and a number `v`; all but the
 * keyed ones have a time `t`. No result depends on the order of ties.
 */
import type { Calendar } from "./calendar.js";
import type { Dice } from "./dice.js";

export type Kind = "partition" | "key" | "clocked table" | "clocked view" | "table" | "view" | "ephemeral";

/** What a model may read. */
export interface Scope {
  readonly dice: Dice;
  readonly calendar: Calendar;
  readonly self: string;
  /** With a clock, or seen through to one. */
  readonly timed: readonly string[];
  /** With a time, but perhaps no clock. */
  readonly loose: readonly string[];
  readonly keyed: readonly string[];
}

export interface Body {
  readonly t?: string;
  readonly k: string;
  readonly v: string;
  /** FROM and what follows it. */
  readonly rest: string;
  /** The only kinds of model that it can be, if not all. */
  readonly kinds?: readonly Kind[];
  /** The only grain that it can have. */
  readonly grain?: string;
  readonly until?: string;
}

/** Later ones are preferred, which makes chains. */
const oneOf = ({ dice }: Scope, names: readonly string[]): string =>
  names[Math.max(dice.below(names.length), dice.below(names.length))];

/** Now and then longer than a page of state. */
const length = ({ dice, calendar }: Scope): string =>
  dice.weighted(
    [14, () => `INTERVAL ${dice.between(1, 3)} ${calendar.unit}`],
    [1, () => `INTERVAL 1 ${calendar.grains[calendar.unit === "day" ? 2 : 1]}`],
    [1, () => `INTERVAL ${dice.pick(255, 256, 300)} ${calendar.unit}`],
  );

const sameKey = ({ dice }: Scope): string => `b.k ${dice.pick("=", "IS NOT DISTINCT FROM")} a.k`;

function band(scope: Scope): string {
  const [before, after] = [`a.t - ${length(scope)}`, `a.t + ${length(scope)}`];
  const near = scope.dice.pick(
    `BETWEEN ${before} AND a.t`,
    `BETWEEN a.t AND ${after}`,
    `BETWEEN ${before} AND ${after}`,
    `= ${before}`,
  );
  return `${sameKey(scope)} AND b.t ${near}`;
}

const lookup = (scope: Scope): string =>
  `${scope.dice.pick("LEFT JOIN", "LEFT JOIN", "JOIN")} ${oneOf(scope, scope.keyed)} AS b ON ${sameKey(scope)}`;

const row = { t: "a.t", k: "a.k", v: "a.v" };
const both = "a.v + 10 * coalesce(b.v, 0)";

function overOne(scope: Scope, input: string): Body {
  const { dice, calendar } = scope;
  const from = `FROM ${input} AS a`;
  const period = `date_trunc('${dice.pick(...calendar.grains)}', a.t)`;
  const frame = () =>
    `RANGE BETWEEN ${length(scope)} PRECEDING AND ${dice.pick("CURRENT ROW", `${length(scope)} FOLLOWING`)}`;
  return dice.weighted<Body>(
    [2, () => ({ ...row, rest: `${from} WHERE a.v % 4 <> ${dice.below(4)}` })],
    [1, () => ({ ...row, t: `a.t ${dice.pick("+", "-")} ${length(scope)}`, rest: from })],
    [2, () => ({ ...row, t: period, v: dice.pick("sum(a.v)", "max(a.v)", "count(*)"), rest: `${from} GROUP BY 1, 2` })],
    [3, () => ({ ...row, v: `sum(a.v) OVER (PARTITION BY a.k ORDER BY a.t ${frame()})`, rest: from })],
    [1, () => ({ ...row, rest: `${from} QUALIFY rank() OVER (PARTITION BY ${period} ORDER BY a.v) <= 2` })],
    [2, () => ({ ...row, v: both, rest: `${from} ${lookup(scope)}` })],
  );
}

function overTwo(scope: Scope): Body {
  const { dice, timed, loose } = scope;
  const [a, b] = [oneOf(scope, timed), dice.pick(...timed, ...loose)];
  const near = `FROM ${b} AS b WHERE ${band(scope)}`;
  const union = () => `SELECT t, k, v FROM ${a} UNION ALL SELECT t, k, v FROM ${dice.pick(...timed)}`;
  return dice.weighted<Body>(
    [3, () => ({ ...row, v: both, rest: `FROM ${a} AS a ${dice.pick("LEFT ", "")}JOIN ${b} AS b ON ${band(scope)}` })],
    [2, () => ({ ...row, rest: `FROM ${a} AS a WHERE ${dice.pick("NOT ", "NOT ", "")}EXISTS (SELECT 1 ${near})` })],
    [1, () => ({ ...row, v: `a.v + (SELECT count(*) ${near})`, rest: `FROM ${a} AS a` })],
    [1, () => ({ ...row, rest: `FROM (${union()}) AS a` })],
  );
}

/** It has rows where no input does. */
function overCalendar(scope: Scope): Body {
  const [start, step] = [scope.calendar.start(), `INTERVAL 1 ${scope.calendar.unit}`];
  const rest = `FROM generate_series(TIMESTAMP '${start(-2)}', TIMESTAMP '${start(3)}', ${step}) AS a(t)
    LEFT JOIN ${oneOf(scope, scope.timed)} AS b ON b.t >= a.t AND b.t < a.t + ${step} GROUP BY 1, 2`;
  return { t: "a.t", k: "b.k", v: "coalesce(sum(b.v), 0)", rest, kinds: ["partition", "clocked table"] };
}

/** Each row adds to its key's latest ones. */
function lookingBack(scope: Scope): Body {
  const { dice, calendar, self } = scope;
  const grain = dice.pick(calendar.unit, ...calendar.grains.slice(0, 2));
  const start = `date_trunc('${grain}', a.t)`;
  const earlier = `b.t >= ${start} - INTERVAL ${dice.between(1, 3)} ${grain} AND b.t < ${start}`;
  const v = `a.v + coalesce((SELECT max(b.v) FROM ${self} AS b WHERE ${sameKey(scope)} AND ${earlier}), 0)`;
  return { ...row, v, rest: `FROM ${oneOf(scope, scope.timed)} AS a`, kinds: ["partition"], grain, until: "true" };
}

/** Rows carry themselves into partitions without input, until they fade or the source ends. */
function carrying({ dice, calendar: { unit }, self }: Scope): Body {
  const carried = `SELECT t + INTERVAL ${dice.pick(1, 1, 2)} ${unit}, k, v // ${dice.pick(3, 4)} FROM ${self} WHERE v > 2`;
  return {
    t: "a.t",
    k: "a.k",
    v: "sum(a.v)",
    rest: `FROM (SELECT date_trunc('${unit}', t) AS t, k, v FROM events UNION ALL ${carried}) AS a GROUP BY 1, 2`,
    kinds: ["partition"],
    grain: unit,
    until: "t <= (SELECT max(t) FROM events)",
  };
}

export const timedBody = (scope: Scope): Body =>
  scope.dice.weighted<Body>(
    [14, () => overOne(scope, oneOf(scope, scope.timed))],
    [9, () => overTwo(scope)],
    [
      Math.min(scope.loose.length, 1) * 4,
      () => ({ ...overOne(scope, oneOf(scope, scope.loose)), kinds: ["partition", "clocked table"] }),
    ],
    [1, () => overCalendar(scope)],
    [1, () => lookingBack(scope)],
    [1, () => carrying(scope)],
  );

function grouped(scope: Scope): Body {
  const { dice } = scope;
  const joins = dice.oneIn(4);
  const v = joins ? both : "a.v";
  const aggregate = dice.pick(
    `sum(${v})`,
    `max(${v})`,
    `min(${v}) + count(*)`,
    `count(DISTINCT ${v})`,
    `round(avg(${v}) * 840)`,
    `arg_max(${v}, epoch(a.t) * 1000 + ${v} / 1000)`,
    `coalesce(sum(${v}) FILTER (WHERE a.v > 4), 0)`,
  );
  const having = dice.pick("", "", "HAVING count(*) > 1", "HAVING max(a.v) < 9");
  return {
    k: dice.pick("a.k", "a.k", "a.k % 2"),
    v: aggregate,
    rest: `FROM ${oneOf(scope, scope.timed)} AS a ${joins ? lookup(scope) : ""} GROUP BY 1 ${having}`,
    // Seen through, it would be an unbounded read for its readers.
    kinds: ["key", "key", "key", "key", "table"],
  };
}

function overKeyed(scope: Scope): Body {
  const from = `FROM ${oneOf(scope, scope.keyed)} AS a`;
  const body = scope.dice.pick(
    { v: "rank() OVER (ORDER BY a.v)", rest: from },
    { v: both, rest: `${from} ${lookup(scope)}` },
    { v: "sum(a.v)", rest: `${from} GROUP BY 1` },
  );
  return { ...body, k: "a.k", kinds: ["table", "table", "view", "ephemeral"] };
}

export const keyedBody = (scope: Scope): Body => (scope.dice.oneIn(4) ? overKeyed(scope) : grouped(scope));
