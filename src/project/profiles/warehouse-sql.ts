/** Profiles projects are written for Snowflake, Redshift or BigQuery. These are the spellings that DuckDB lacks. */
import { levelFrom } from "../../core/syntax/tokens.js";
import { isSymbol, isWord, splitTokens, type Token, unquoted } from "../../core/token.js";
import { own } from "../jinja/index.js";
import { type Call, callAt, clauseAt, joined, type Rule, rewrite, type Sql, sql } from "./sql.js";

type Tokens = readonly Token[];

const renamed: Readonly<Record<string, string>> = {
  array_size: "len",
  booland_agg: "bool_and",
  boolor_agg: "bool_or",
  iff: "if",
  logical_and: "bool_and",
  logical_or: "bool_or",
  nvl: "coalesce",
  startswith: "starts_with",
  endswith: "ends_with",
};

/** Snowflake's FLOAT and REAL have 64 bits. */
const retyped: Readonly<Record<string, string>> = {
  float: "DOUBLE",
  float64: "DOUBLE",
  number: "DECIMAL",
  real: "DOUBLE",
  timestamp_ltz: "TIMESTAMPTZ",
  timestamp_ntz: "TIMESTAMP",
  timestamp_tz: "TIMESTAMPTZ",
};

const units: Readonly<Record<string, string>> = {
  year: "y yy yyy yyyy yr yrs",
  quarter: "q qtr qtrs",
  month: "mm mon mons",
  week: "w wk wy woy weekofyear isoweek",
  day: "d dd dayofmonth",
  hour: "h hh hr hrs",
  minute: "m mi min mins",
  second: "s sec secs",
  millisecond: "ms msec",
  microsecond: "us usec",
};

/** A date part, which these warehouses take bare or in quotes. */
function unitOf([only, more]: Tokens = []): string | undefined {
  const word = only && !more ? unquoted(only).toLowerCase() : "";
  return Object.entries(units).find(([unit, short]) => [unit, `${unit}s`, ...short.split(" ")].includes(word))?.[0];
}

/** Text stands for a time wherever one is due. */
const timeOf = (tokens: Tokens = []): Sql => {
  const isText = tokens.length === 1 && tokens[0]?.kind === "string";
  return isText ? sql`CAST(${toDuckDb(tokens)} AS TIMESTAMP)` : sql`(${toDuckDb(tokens)})`;
};

type Rewrite = (args: readonly Tokens[]) => Sql | undefined;

const ofArity =
  (arity: number, build: (...args: Sql[]) => Sql): Rewrite =>
  (args) =>
    args.length === arity ? build(...args.map(toDuckDb)) : undefined;

const castTo = (type: string): Rewrite => ofArity(1, (value = []) => sql`CAST(${value} AS ${type})`);
const now = ofArity(0, () => sql`CAST(now() AS TIMESTAMP)`);

const dateAdd: Rewrite = ([part, count = [], time]) => {
  const unit = unitOf(part);
  const step = unit === "quarter" ? "3 month" : `1 ${unit}`;
  return unit && time ? sql`(${timeOf(time)} + CAST(${toDuckDb(count)} AS INTEGER) * INTERVAL '${step}')` : undefined;
};

/** The warehouses count the starts of weeks that are crossed, and DuckDB whole spans of seven days. */
function weeksBetween(from: Sql, to: Sql, startsOn: "monday" | "sunday"): Sql {
  const shift = startsOn === "sunday" ? " + INTERVAL 1 DAY" : "";
  const week = (time: Sql): Sql => sql`date_trunc('week', ${time}${shift})`;
  return sql`(date_diff('day', ${week(from)}, ${week(to)}) // 7)`;
}

/** BigQuery has the later time first and the unit last, and its WEEK starts on Sunday. */
const dateDiff: Rewrite = ([first, second, third]) => {
  const [unit, from, to] = unitOf(first) ? [unitOf(first), second, third] : [unitOf(third), second, first];
  if (unit === "week" && third)
    return weeksBetween(timeOf(from), timeOf(to), !unitOf(first) && isWord(third[0], "week") ? "sunday" : "monday");
  return unit && third ? sql`date_diff('${unit}', ${timeOf(from)}, ${timeOf(to)})` : undefined;
};

const withUnit =
  (name: string): Rewrite =>
  ([part, time]) => {
    const unit = unitOf(part);
    return unit && time ? sql`${name}('${unit}', ${timeOf(time)})` : undefined;
  };

const rewrites: Readonly<Record<string, Rewrite>> = {
  array_construct: (args) => sql`[${joined(args.map(toDuckDb))}]`,
  array_union_agg: ofArity(1, (list = []) => sql`list_sort(list_distinct(flatten(list(${list}))))`),
  array_unique_agg: ofArity(1, (value = []) => sql`list_sort(list_distinct(list(DISTINCT ${value})))`),
  current_date: ofArity(0, () => ["current_date"]),
  current_timestamp: now,
  date: castTo("DATE"),
  date_diff: dateDiff,
  date_part: withUnit("date_part"),
  date_trunc: withUnit("date_trunc"),
  dateadd: dateAdd,
  datediff: dateDiff,
  div0: ofArity(2, (a = [], b = []) => sql`CASE WHEN (${b}) = 0 THEN 0 ELSE (${a}) / (${b}) END`),
  getdate: now,
  nullifzero: ofArity(1, (value = []) => sql`nullif(${value}, 0)`),
  nvl2: ofArity(3, (test = [], a = [], b = []) => sql`CASE WHEN (${test}) IS NOT NULL THEN ${a} ELSE ${b} END`),
  sysdate: now,
  timeadd: dateAdd,
  timediff: dateDiff,
  timestampadd: dateAdd,
  timestampdiff: dateDiff,
  to_char: castTo("VARCHAR"),
  to_date: castTo("DATE"),
  to_timestamp: ([only = []]) => (only[0]?.kind === "string" && !only[1] ? timeOf(only) : undefined),
  to_timestamp_ntz: castTo("TIMESTAMP"),
  to_varchar: castTo("VARCHAR"),
  zeroifnull: ofArity(1, (value = []) => sql`coalesce(${value}, 0)`),
};

/** The arguments, and any ORDER BY among them. */
function splitOrder(inner: Tokens): readonly [Tokens, Tokens] {
  const at = levelFrom(inner, 0).find((each) => isWord(inner[each], "order") && isWord(inner[each + 1], "by"));
  return [inner.slice(0, at), inner.slice(at ?? inner.length)];
}

/** ARRAY_AGG leaves out NULL, and LISTAGG has no separator of its own. A distinct one is sorted, to be the same on every run. */
function collector(tokens: Tokens, call: Call): NonNullable<ReturnType<Rule>> {
  const within = isWord(tokens[call.next], "within") ? clauseAt(tokens, call.next + 1, "group") : undefined;
  const after = (within ?? call).next;
  const filtered = clauseAt(tokens, after, "filter")?.next ?? after;
  const next = clauseAt(tokens, filtered, "over")?.next ?? filtered;
  const [written, order] = splitOrder(call.inner);
  const [value = [], separator] = splitTokens(written, ",");
  const sorts = within?.inner ?? order;
  const orderBy = sorts.length === 0 && call.distinct ? sql`ORDER BY ${toDuckDb(value)}` : toDuckDb(sorts);
  const isList = call.name === "array_agg";
  const args = sql`${toDuckDb(written)}${isList || separator ? "" : ", ''"}`;
  const whole = sql`${call.span}(${call.distinct ? "DISTINCT " : ""}${args} ${orderBy}) ${toDuckDb(tokens.slice(after, next))}`;
  return { sql: isList ? sql`list_filter(${whole}, lambda _item: _item IS NOT NULL)` : whole, next };
}

const rule: Rule = (tokens, at) => {
  const type = own(retyped, tokens[at]?.text.toLowerCase() ?? "");
  const isCastTarget = isWord(tokens[at - 1], "as") && (isSymbol(tokens[at + 1], ")") || isSymbol(tokens[at + 1], "("));
  if (type && (isSymbol(tokens[at - 1], "::") || isCastTarget))
    return { sql: [type === "DECIMAL" && !isSymbol(tokens[at + 1], "(") ? "DECIMAL(38,0)" : type], next: at + 1 };
  const call = callAt(tokens, at);
  if (!call) return undefined;
  const name = own(renamed, call.name);
  if (name) return { sql: [name], next: at + 1 };
  if (call.name === "array_agg" || call.name === "listagg") return collector(tokens, call);
  if (isWord(tokens[call.next + 1], "nulls") && ["ignore", "respect"].some((word) => isWord(tokens[call.next], word))) {
    const nulls = rewrite(tokens.slice(call.next, call.next + 2));
    return { sql: sql`${call.span}(${toDuckDb(call.inner)} ${nulls})`, next: call.next + 2 };
  }
  const rewritten = own(rewrites, call.name)?.(call.args);
  return rewritten && { sql: rewritten, next: call.next };
};

export const toDuckDb = (tokens: Tokens): Sql => rewrite(tokens, rule);
