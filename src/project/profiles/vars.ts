/** Each var's SQL, what it reads, and whether it can be folded. */
import type { Span } from "../../core/diagnostic.js";
import { hasCombiner } from "../../core/keys/combiners.js";
import { didYouMean } from "../../core/suggest.js";
import { isOperand, wordSet } from "../../core/syntax/tokens.js";
import { parseInstant } from "../../core/time.js";
import { isSymbol, isWord, quoted, type Token, textLiteral, unquoted } from "../../core/token.js";
import { findNamed, sameName } from "../../core/types.js";
import { fn, type HostObject, hostObject, str, TemplateFault, type Value } from "../jinja/index.js";
import { textAt, type VarSpec } from "./declarations.js";
import { DELTA, type Holder, holderAt, holderNamedAt, mistake, relationOf } from "./holders.js";
import { MAIN, mainLabel, type Stitching } from "./identity.js";
import { type Call, callsIn, clauseAt, joined, plainText, type Rule, rewrite, type Sql, sql, tokensOf } from "./sql.js";
import { type LookUp, render, timeNames } from "./template.js";
import { toDuckDb } from "./warehouse-sql.js";

export interface Var {
  readonly name: string;
  readonly spec: VarSpec;
  /** Absent for an expression over other vars. */
  readonly from: Holder | undefined;
  /** In DuckDB's spelling, with its window. */
  readonly select: readonly Token[];
  readonly aggregates: readonly Call[];
  readonly where: Sql | undefined;
  readonly order: Sql;
  readonly fallback: Sql | undefined;
  /** The entity vars and input vars that it reads. */
  readonly needs: readonly VarSpec[];
  /** "folded" is kept up to date a day at a time. "windowed" gives a value on each row, of which the last counts. */
  readonly shape: "folded" | "grouped" | "windowed";
}

/** The vars of one entity. */
export interface VarScope extends Stitching {
  readonly entity: string;
  readonly mainColumn: string;
  readonly specs: readonly VarSpec[];
}

/** No input's column has such a name. */
export const columnOf = ({ name }: Pick<VarSpec, "name">): string => quoted(`_var_${name}`);

const entityVars = ({ specs }: VarScope): VarSpec[] => specs.filter(({ kind }) => kind === "entity_var");

/** Gives `x.name` and `x.Var("name")`. */
export function withVars(type: string, spell: (name: string) => string, text?: () => string): HostObject {
  const attribute = (name: string): Value =>
    name === "Var" ? fn(["name"], (given) => spell(str(given))) : spell(name);
  return hostObject(type, {}, { attribute, ...(text && { text }) });
}

interface Mentions {
  holder?: Holder;
  readsTime?: boolean;
}

export function varNames(scope: VarScope, from: Holder | undefined, mentions: Mentions = {}): LookUp {
  const entity = withVars(scope.entity, (name) => {
    const found = findNamed(entityVars(scope), name);
    if (found) return columnOf(found);
    const known = entityVars(scope).map((each) => each.name);
    const help = `${didYouMean(name, known)}Its vars are ${known.join(", ")}.`;
    throw new TemplateFault(`The entity ${scope.entity} has no var ${name}.`, help, "unknown-var");
  });
  const deRef = fn(["path"], (path) => plainText(relationOf(scope, holderAt(scope.holders, str(path)))));
  return (name) => {
    if (timeNames.includes(name)) mentions.readsTime = true;
    if (name === scope.entity) return entity;
    if (name === "this") return hostObject("this", { DeRef: deRef });
    const holder = findNamed([...(from ? [from] : []), ...scope.holders], name);
    if (!holder) return undefined;
    mentions.holder ??= holder;
    const alias = quoted(holder.name);
    return withVars(
      name,
      (column) => `${alias}.${quoted(column)}`,
      () => alias,
    );
  };
}

export async function aggregatesIn({ isAggregate }: Stitching, tokens: readonly Token[]): Promise<Call[]> {
  const found = callsIn(tokens).map(async (call) => {
    const isWindow = isWord(tokens[clauseAt(tokens, call.next, "filter")?.next ?? call.next], "over");
    // An ORDER BY among the arguments has commas of its own.
    const arity = call.args.findIndex((arg) => arg.some((token) => isWord(token, "order"))) + 1 || call.args.length;
    return !isWindow && (await isAggregate(call.name, arity)) ? [call] : [];
  });
  return (await Promise.all(found)).flat();
}

function declaredFrom({ holders }: Stitching, { from, at }: VarSpec): Holder | undefined {
  if (from === undefined) return undefined;
  if (!from.endsWith(`/${DELTA}`)) return holderNamedAt(holders, from, at("from").span);
  const help = `Read ${from.slice(0, -DELTA.length - 1)}, with a \`where\` on its time if only recent rows should count.`;
  throw mistake("delta-in-var", at("from").span, "A var over a delta would depend on when the runs happened.", help);
}

/** The input that a var names in `from`, or in `{{input.column}}`. */
function namedFrom(scope: VarScope, spec: VarSpec): Holder | undefined {
  const mentions: Mentions = {};
  const declared = declaredFrom(scope, spec);
  for (const key of declared ? [] : (["select", "where"] as const))
    if (spec[key]) render(scope, textAt(spec.at(key)), varNames(scope, undefined, mentions));
  return declared ?? mentions.holder;
}

/** An aggregate that names no input takes that of the nearest var before it, or after it, or else the only input. */
function siblingFrom(scope: VarScope, spec: VarSpec): Holder {
  const siblings = scope.specs.filter(({ group }) => group === spec.group);
  const at = siblings.indexOf(spec);
  const nearest = [...siblings.slice(0, at).reverse(), ...siblings.slice(at + 1)].flatMap(
    (sibling) => namedFrom(scope, sibling) ?? [],
  );
  const [only, other] = scope.holders.filter(({ kind }) => kind === "inputs");
  const found = nearest[0] ?? (other ? undefined : only);
  if (found) return found;
  throw mistake(
    "missing-from",
    spec.span,
    `${spec.name} does not say which rows it reads.`,
    "Add `from: inputs/NAME`.",
  );
}

const wholeFrame = "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING";
/** On Snowflake these see their whole partition unless a frame is given. */
const pickers = wordSet("first_value last_value nth_value");
const unsteadyWords = wordSet("now today current_date current_timestamp localtimestamp random uuid select over");
const constants = wordSet("null true false current_date current_timestamp");

/** Older projects name other vars, and the main id, with no braces. */
function bareNames(scope: VarScope, spec: VarSpec, from: Holder | undefined): Rule {
  const isListed = ({ name }: VarSpec): boolean => !from || spec.dependencies.some((each) => sameName(each, name));
  const visible = entityVars(scope).filter((other) => other !== spec && isListed(other));
  // An input that takes an id from such a column has the column itself.
  const idSql = from?.ids.map(({ value }) => plainText(value).toLowerCase()) ?? [];
  const mainNames = [scope.mainColumn, "main_id", "rudder_id"].filter((name) => !idSql.includes(name));
  return (tokens, at) => {
    const token = tokens[at];
    if (token?.kind !== "word" || !isOperand(tokens, at) || isSymbol(tokens[at + 1], ".")) return undefined;
    const other = findNamed(visible, unquoted(token));
    if (other) return { sql: [columnOf(other)], next: at + 1 };
    return mainNames.some((name) => sameName(name, unquoted(token))) ? { sql: [mainLabel()], next: at + 1 } : undefined;
  };
}

const asSet: Rule = (tokens, at) =>
  isSymbol(tokens[at], "(") && isWord(tokens[at - 1], "array_agg") && !isWord(tokens[at + 1], "distinct")
    ? { sql: ["(DISTINCT "], next: at + 1 }
    : undefined;

/** Reads the keys of one var. */
interface Keys {
  rendered(...path: (string | number)[]): Span;
  tokenized(text: Sql): Promise<Token[]>;
}

async function fallbackOf(spec: VarSpec, { rendered, tokenized }: Keys): Promise<Sql | undefined> {
  const key = spec.default_value === undefined ? "default" : "default_value";
  const text = spec[key];
  if (text === undefined) return undefined;
  if (text === "[]") return [text];
  const tokens = await tokenized([rendered(key)]);
  // A default is SQL, but one that is a date, or only bare words, can only be meant as text.
  const isWords = tokens.every(({ kind, text }) => kind === "word" && !constants.has(text.toLowerCase()));
  return parseInstant(text) !== undefined || (isWords && !text.includes("{{")) ? [textLiteral(text)] : toDuckDb(tokens);
}

/** `apart` comes first in PARTITION BY. */
function windowOf({ window, at }: VarSpec, { rendered }: Keys, select: readonly Token[], apart: readonly Sql[]) {
  if (!window) return { over: [], order: [] };
  const listed = (key: "order_by" | "partition_by"): Sql[] =>
    window[key].map((_, index) => [
      rendered("window", key, ...(Array.isArray(at("window", key).value) ? [index] : [])),
    ]);
  const clause = (words: string, items: readonly Sql[]): Sql =>
    items.length > 0 ? sql`${words} ${joined(items)}` : [];
  const order = clause("ORDER BY", listed("order_by"));
  const frame = window.frame_clause ?? (callsIn(select).some(({ name }) => pickers.has(name)) ? wholeFrame : "");
  return {
    order,
    over: sql` OVER (${clause("PARTITION BY", [...apart, ...listed("partition_by")])} ${order} ${frame})`,
  };
}

const needsOf = (scope: VarScope, spec: VarSpec, from: Holder | undefined, words: ReadonlySet<string>): VarSpec[] =>
  scope.specs.filter((other) =>
    other.kind === "entity_var"
      ? words.has(`_var_${other.name}`.toLowerCase())
      : other !== spec && words.has(other.name.toLowerCase()) && namedFrom(scope, other) === from,
  );

function shapeOf(aggregates: readonly Call[], words: ReadonlySet<string>, readsOnlyRows: boolean): Var["shape"] {
  if (aggregates.length === 0) return words.has("over") ? "windowed" : "grouped";
  const isSteady = readsOnlyRows && ![...words].some((word) => unsteadyWords.has(word) || word === MAIN);
  return isSteady && aggregates.every(({ name, distinct }) => hasCombiner(name, distinct)) ? "folded" : "grouped";
}

export async function varOf(scope: VarScope, spec: VarSpec): Promise<Var> {
  const mentions: Mentions = {};
  const named = namedFrom(scope, spec);
  const keys: Keys = {
    rendered: (...path) => render(scope, textAt(spec.at(...path)), varNames(scope, named, mentions)),
    tokenized: (text) => tokensOf(scope.tokenize, spec.at("select").span, text),
  };
  const spelled = async (text: Sql): Promise<Token[]> => keys.tokenized(toDuckDb(await keys.tokenized(text)));
  const written = await keys.tokenized([keys.rendered("select")]);
  const isAggregate = !spec.window && (await aggregatesIn(scope, await spelled(rewrite(written)))).length > 0;
  const from = named ?? (isAggregate || spec.kind === "input_var" ? siblingFrom(scope, spec) : undefined);
  const translated = async (text: Sql): Promise<Token[]> =>
    keys.tokenized(rewrite(await spelled(text), bareNames(scope, spec, from)));

  const where = spec.where?.trim() ? await translated([keys.rendered("where")]) : undefined;
  // The rows that an entity var leaves out are gone before its window sees them. Other vars must set them apart.
  const apart = spec.kind === "entity_var" && from ? [[MAIN]] : where ? [sql`coalesce(${rewrite(where)}, false)`] : [];
  const { over, order } = windowOf(spec, keys, written, apart);
  // A union of arrays has no repeats, whatever the select says.
  const isUnion = spec.merge?.toLowerCase().includes("array_union_agg");
  const select = await translated(sql`${rewrite(written, isUnion ? asSet : undefined)}${over}`);

  const aggregates = await aggregatesIn(scope, select);
  const names = [...select, ...(where ?? [])].filter(({ kind }) => kind === "word");
  const words = new Set(names.map((token) => unquoted(token).toLowerCase()));
  const needs = needsOf(scope, spec, from, words);
  return {
    name: spec.name,
    spec,
    from,
    select,
    aggregates,
    needs,
    shape: shapeOf(aggregates, words, needs.length === 0 && !mentions.readsTime),
    where: where && rewrite(where),
    order: rewrite(await translated(order)),
    fallback: await fallbackOf(spec, keys),
  };
}
