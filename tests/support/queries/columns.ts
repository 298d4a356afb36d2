/** Typed expressions, and the values that they take. */
import type { Dice } from "../histories/dice.js";

/** Two values of a plain type are equal only if they look the same. */
export type PlainType = "integer" | "decimal" | "text" | "date";
/** The others have twins, which are equal but look different: 0.0 and -0.0, 1 month and 30 days, `a` and `A`. */
export type Type = PlainType | "double" | "interval" | "nocase";

/** Any expression, with its type. In a list to pick from, a column that is there twice is picked twice as often. */
export interface Column {
  readonly sql: string;
  readonly type: Type;
}

const quoted = (texts: string, form: (text: string) => string = (text) => text): string[] =>
  texts.split(",").map((text) => form(`'${text}'`));

/** The literals of each type. */
export const domains: Record<Type, readonly string[]> = {
  integer: ["0", "1", "2", "3", "4", "5", "6", "7"],
  decimal: ["0.00", "0.50", "1.00", "1.25", "2.00", "2.40", "3.00", "4.00"],
  text: quoted("a,b,c,d,e,ab,ba,"),
  date: ["01-28", "01-29", "01-30", "01-31", "02-01", "02-02", "02-03", "02-04"].map((day) => `DATE '2026-${day}'`),
  double: quoted("0.0,-0.0,0.0,-0.0,1.0,1.5,2.0,3.0", (text) => `CAST(${text} AS DOUBLE)`),
  interval: quoted("1 month,30 days,1 day,24 hours", (text) => `INTERVAL ${text}`),
  nocase: quoted("a,A,b,B,c,C,ab,Ab,d"),
};

export const literal = (dice: Dice, type: Type): string => dice.pick(...domains[type]);
export const integer = (sql: string): Column => ({ sql, type: "integer" });
export const listed = (columns: readonly Column[]): string => columns.map(({ sql }) => sql).join(", ");
export const unique = (columns: readonly Column[]): Column[] => [...new Map(columns.map((c) => [c.sql, c])).values()];

export const isPlain = ({ type }: Column): boolean => !["double", "interval", "nocase"].includes(type);
export const anyPlain = (dice: Dice, columns: readonly Column[]): Column => dice.pick(...columns.filter(isPlain));

/** The same for both twins, so it can be shown where the engine may keep either. */
export function canonical(column: Column): Column {
  const { sql, type } = column;
  if (type === "nocase") return { sql: `lower(${sql})`, type: "text" };
  return type === "double" ? { sql: `CAST(${sql} AS DECIMAL(18, 2))`, type: "decimal" } : column;
}

const toInteger: Record<PlainType, (sql: string) => string> = {
  integer: (sql) => sql,
  decimal: (sql) => `CAST(floor(${sql}) AS BIGINT)`,
  text: (sql) => `(ascii(${sql}) % 8)`,
  date: (sql) => `(day(${sql}) % 8)`,
};

const fromInteger: Partial<Record<Type, (sql: string) => string>> = {
  integer: (sql) => sql,
  decimal: (sql) => `CAST(${sql} AS DECIMAL(18, 2))`,
  text: (sql) => `chr(CAST(97 + abs(${sql}) % 5 AS INT))`,
  date: (sql) => `(DATE '2026-01-28' + CAST(${sql} % 8 AS INT))`,
};

/** One of the columns that has this plain type, or else one converted to it. */
export function ofType(dice: Dice, columns: readonly Column[], type: Type): Column {
  const fitting = columns.filter((column) => column.type === type);
  if (fitting.length > 0) return dice.pick(...fitting);
  const other = anyPlain(dice, columns);
  return { sql: fromInteger[type](toInteger[other.type](other.sql)), type };
}

/** A plain expression of one row. Most of them give several rows the same value. */
export function computed(dice: Dice, columns: readonly Column[]): Column {
  const { sql, type } = anyPlain(dice, columns);
  const [other, value] = [ofType(dice, columns, type).sql, literal(dice, type)];
  const own = {
    integer: [`(${sql} % 4)`, `(${sql} + 1)`, `(${sql} - ${other})`, `CAST(${sql} AS BIGINT)`, `abs(${sql} - 3)`],
    decimal: [`round(${sql})`, `(${sql} + 1)`],
    text: [`left(${sql}, 1)`, `reverse(${sql})`],
    date: [`(${sql} + 1)`, `CAST(date_trunc('week', ${sql}) AS DATE)`],
  }[type];
  const shared = [
    `coalesce(${sql}, ${dice.pick(value, other)})`,
    `nullif(${sql}, ${value})`,
    `CASE WHEN ${sql} < ${value} THEN ${other} ELSE ${sql} END`,
  ];
  return { sql: dice.pick(...own, ...shared), type };
}

/** Something to join, group or partition by. */
export const anyKey = (dice: Dice, columns: readonly Column[]): Column =>
  dice.oneIn(6) ? computed(dice, columns) : dice.pick(...columns.filter(({ type }) => type !== "interval"));

const comparable: Partial<Record<Type, Type[]>> = {
  integer: ["decimal"],
  decimal: ["integer"],
  text: ["nocase"],
  double: ["integer"],
  nocase: ["text"],
};

/** A column to compare with `key`: now and then of another type, so that the comparison casts or collates. */
export function partner(dice: Dice, columns: readonly Column[], key: Column): Column {
  const types = dice.oneIn(5) ? (comparable[key.type] ?? []) : [key.type];
  const fitting = columns.filter(({ type }) => types.includes(type));
  return fitting.length > 0 ? dice.pick(...fitting) : ofType(dice, columns, canonical(key).type);
}

/** A key of each side, which can be compared. */
export function keyPair(dice: Dice, left: readonly Column[], right: readonly Column[]): [Column, Column] {
  const shared = left.filter(({ type }) => right.some((column) => column.type === type));
  const key = anyKey(dice, shared.some(isPlain) ? shared : left);
  const other = partner(dice, right, key);
  return [key, isPlain(other) && dice.oneIn(10) ? computed(dice, [other]) : other];
}

export const equality = (dice: Dice, [left, right]: readonly Column[]): string =>
  `${left.sql} ${dice.oneIn(4) ? "IS NOT DISTINCT FROM" : "="} ${right.sql}`;

export function inequality(dice: Dice, left: readonly Column[], right: readonly Column[]): string {
  const { sql, type } = anyPlain(dice, left);
  return `${sql} ${dice.pick("<", "<=", ">", ">=", "<>")} ${ofType(dice, right, type).sql}`;
}

/** A condition on one row, which most rows meet. */
export function filter(dice: Dice, columns: readonly Column[]): string {
  const { sql, type } = anyPlain(dice, columns);
  const values = () => dice.some(3, 5, () => literal(dice, type)).join(", ");
  return dice.weighted(
    [3, () => `${sql} ${dice.pick("<>", "IS DISTINCT FROM")} ${literal(dice, type)}`],
    [2, () => `${sql} ${dice.pick(`>= ${domains[type][dice.between(1, 3)]}`, `< ${domains[type][4]}`)}`],
    [1, () => `${sql} IS NOT NULL`],
    [1, () => `${sql} ${dice.pick("IN", "NOT IN")} (${values()})`],
    [1, () => `(${sql} IS NULL OR ${filter(dice, columns)})`],
  );
}

/** An ORDER BY list that ties only rows that are the same in all these columns. */
export const ordering = (dice: Dice, columns: readonly Column[]): string =>
  columns.map(({ sql }) => sql + dice.pick("", "", " DESC", " NULLS FIRST")).join(", ");

/** An exact aggregate that works as a window function too, and whose parts can be combined. */
export function simpleAggregate(dice: Dice, columns: readonly Column[], over = ""): Column {
  const any = anyPlain(dice, columns);
  const number = ofType(dice, columns, any.type === "decimal" ? "decimal" : "integer");
  const rest = `${dice.oneIn(6) ? ` FILTER (WHERE ${filter(dice, columns)})` : ""}${over}`;
  return dice.weighted<Column>(
    [3, () => ({ ...number, sql: `sum(${number.sql})${rest}` })],
    [3, () => integer(`count(${dice.pick("*", "*", any.sql)})${rest}`)],
    [3, () => ({ ...any, sql: `${dice.pick("min", "max")}(${any.sql})${rest}` })],
    [1, () => integer(`count(DISTINCT ${any.sql})${rest}`)],
    // The nudge keeps the mean off the halves, where its last bit would decide the rounding.
    [1, () => ({ sql: `CAST(round(avg(${number.sql})${rest} + 0.00001, 2) AS DECIMAL(18, 2))`, type: "decimal" })],
  );
}

export const aggregate = (dice: Dice, columns: readonly Column[]): Column =>
  dice.oneIn(8)
    ? { sql: `CAST(median(${ofType(dice, columns, "integer").sql}) AS DECIMAL(18, 2))`, type: "decimal" }
    : simpleAggregate(dice, columns);
