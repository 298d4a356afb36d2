/** ingot derives how values combine and never runs a `merge`. One that would give other values in Profiles is an error. */
import { textOf } from "../../core/diagnostic.js";
import { spanOf, wordSet } from "../../core/syntax/tokens.js";
import { isSymbol, isWord, quoted, type Token, unquoted } from "../../core/token.js";
import { findNamed, sameName } from "../../core/types.js";
import { own } from "../jinja/index.js";
import { textAt } from "./declarations.js";
import { mistake } from "./holders.js";
import { type Call, callAt, clauseAt, tokensOf } from "./sql.js";
import { render } from "./template.js";
import { aggregatesIn, type Var, type VarScope, varNames, withVars } from "./vars.js";
import { toDuckDb } from "./warehouse-sql.js";

/** By DuckDB's name of an aggregate, the aggregate that combines its values. */
const combinedBy: Readonly<Record<string, string>> = {
  ...Object.fromEntries(
    "sum min max bool_or bool_and bit_and bit_or bit_xor product any_value max_by min_by list"
      .split(" ")
      .map((name) => [name, name]),
  ),
  count: "sum",
  count_if: "sum",
  countif: "sum",
  arg_max: "max_by",
  arg_min: "min_by",
  array_agg: "list",
};

const spellings: Readonly<Record<string, string>> = {
  bool_or: "boolor_agg",
  bool_and: "booland_agg",
  list: "array_union_agg",
};

const idempotent = wordSet("min max bool_or bool_and bit_and bit_or any_value list");
/** They change how a value is shown, and not which rows it stands for. */
const wrappers = wordSet(
  "cast coalesce ifnull round list_filter list_sort list_distinct flatten array_sort array_distinct",
);

const isCounting = (name: string): boolean => name.startsWith("count");
const mergeName = ({ name }: Call): string => (isCounting(name) ? name : (own(combinedBy, name) ?? name));

/** The expression is this one call, but for wrappers and a cast. */
function isJust(tokens: readonly Token[], wanted: Call): boolean {
  const call = callAt(tokens, 0);
  const next = call && (clauseAt(tokens, call.next, "filter") ?? call).next;
  const rest = tokens[next ?? 0];
  if (!call || (rest && !isSymbol(rest, "::") && !isWord(rest, "as"))) return false;
  return call.span === wanted.span || (wrappers.has(call.name) && isJust(call.args[0] ?? [], wanted));
}

function rightMerge(name: string, call: Call): string | undefined {
  const combiner = own(combinedBy, call.name);
  if (!combiner || (call.distinct && !idempotent.has(combiner))) return undefined;
  const by = combiner.endsWith("_by") ? `, {{rowset.${name}_by_param}}` : "";
  return `${own(spellings, combiner) ?? combiner}({{rowset.${name}}}${by})`;
}

function adviceFor({ name, aggregates: [call, more] }: Var, isPlain: boolean): string {
  const right = call && !more && isPlain ? rightMerge(name, call) : undefined;
  if (right) return `Write \`merge: ${right}\`, or leave merge out: ingot derives it.`;
  if (!call || more || call.distinct || !["avg", "mean"].includes(call.name))
    return "Leave merge out: no merge of this var's own values is right, and ingot needs none.";
  const value = textOf(spanOf(call.inner));
  return `Leave merge out: ingot keeps sum(${value}) and count(${value}), merges each with sum, and divides. For Profiles, make those two vars: \`merge: sum({{rowset.${name}_sum}})\` and \`merge: sum({{rowset.${name}_count}})\`.`;
}

/** The var of the rowset that these tokens name, if that is all they do. */
const rowsetVar = ([table, dot, column, more]: readonly Token[] = []): string | undefined =>
  table && column && !more && sameName(unquoted(table), "rowset") && isSymbol(dot, ".") ? unquoted(column) : undefined;

function agrees(variable: Var, all: readonly Var[], merge: readonly Token[], merges: readonly Call[]): boolean {
  const [selected, other] = variable.aggregates;
  const [merged, more] = merges;
  if (!selected || !merged) return false;
  // Several aggregates may put the value together from other vars, as a sum over a count does.
  if (more) return !other && own(combinedBy, selected.name) ? !isJust(variable.select, selected) : true;
  const name = mergeName(merged);
  if (variable.spec.merge_where && name === "any_value") return true;
  if (other || !isJust(variable.select, selected)) {
    const isRatio = other && variable.select.some((token) => isSymbol(token, "/"));
    const adds = variable.aggregates.every((call) => own(combinedBy, call.name) === "sum" && !call.distinct);
    return own(combinedBy, name) === name && !isRatio && (name !== "sum" || adds);
  }
  if (!rightMerge(variable.name, selected) || name !== own(combinedBy, selected.name)) return false;
  if (!isJust(merge, merged) || (merged.distinct && !idempotent.has(name))) return false;
  const [value, by] = merged.args.map(rowsetVar);
  if (value !== undefined && !sameName(value, variable.name)) return false;
  const [companion] = findNamed(all, by ?? "")?.aggregates ?? [];
  return !name.endsWith("_by") || !companion || `${companion.name}_by` === name;
}

export async function checkMerge(scope: VarScope, variable: Var, all: readonly Var[]): Promise<void> {
  const { spec, from, select, aggregates } = variable;
  if (!spec.merge?.trim() || !from) return;
  const place = spec.at("merge");
  const rowset = withVars(
    "rowset",
    (name) => `rowset.${quoted(name)}`,
    () => "rowset",
  );
  const names = varNames(scope, from);
  const text = render(scope, textAt(place), (name) => (name === "rowset" || name === "this" ? rowset : names(name)));
  const merge = await tokensOf(
    scope.tokenize,
    place.span,
    toDuckDb(await tokensOf(scope.tokenize, place.span, [text])),
  );
  if (agrees(variable, all, merge, await aggregatesIn(scope, merge))) return;
  const message = `The merge of ${spec.name} does not agree with its select, ${spec.select.trim()}: merged values would differ from a rebuild.`;
  throw mistake(
    "wrong-merge",
    place.span,
    message,
    adviceFor(variable, aggregates[0] !== undefined && isJust(select, aggregates[0])),
  );
}
