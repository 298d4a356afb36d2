/** JSON is held as text. Spark finds the parts of a document, and they are then spelled as DuckDB spells them. */
import { isNull } from "../../../core/ir/build.js";
import type { Expr } from "../../../core/ir/nodes.js";
import { types } from "../../../core/types.js";
import { finiteText } from "../casts/to-text.js";
import {
  type Arg,
  all,
  any,
  as,
  bool,
  choose,
  concat,
  indexes,
  int,
  is,
  lift,
  matches,
  notNull,
  plus,
  raise,
  share,
  size,
  spark,
  str,
  texts,
  textValue,
  transform,
  unable,
  unknown,
  when,
} from "../native.js";
import { refuse } from "../rule.js";
import { isFiniteFloat } from "./floats.js";
import { joined, mapCharacters } from "./strings.js";

const STRING = '"(?:[^"\\\\]++|\\\\.)*+"';

export const jsonNumber = (value: Expr): Expr =>
  share([value], (x) =>
    when(
      isFiniteFloat(x),
      finiteText(x, 1e-6, 1e21, (text) => str("regexp_replace", text, "\\.?0*e\\+?(-?)0*", "e$1")),
      as(x, types.VARCHAR),
    ),
  );

const shortEscapes = [..."\b\t\n\f\r"].map((char) => [char, JSON.stringify(char).slice(1, -1)] as const);

export function jsonString(value: Expr): Expr {
  const constant = textValue(value);
  if (constant !== undefined && !/\p{Cc}/u.test(constant)) return lift(JSON.stringify(constant));
  const control = (char: Expr): Expr =>
    choose(
      [
        [is(char, ">=", " "), char],
        ...shortEscapes.map(([plain, escaped]) => [is(char, "=", plain), escaped] as const),
      ],
      str("format_string", "\\u%04X", int("ascii", char)),
    );
  return share([str("regexp_replace", value, '["\\\\]', "\\\\$0")], (text) =>
    concat('"', when(matches(text, "[\\x00-\\x1F]"), mapCharacters(text, control), text), '"'),
  );
}

export const jsonUnquoted = (json: Expr): Expr => str("get_json_object", json, "$");
export const startsWith = (json: Expr, opening: string): Expr => bool("startswith", json, opening);

/** Spark's parser stops at the end of the first value, so the text is read as the one item of a list. */
const isStrictJson = (text: Expr): Expr =>
  all(
    notNull(spark("try_parse_json", unknown, concat("[", text, "]"))),
    is(int("json_array_length", concat("[", text, "]")), "IS NOT DISTINCT FROM", 1),
    is(int("json_array_length", concat("[", text, ",0]")), "IS NOT DISTINCT FROM", 2),
  );

const withoutLastCommas = (text: Expr): Expr =>
  str("regexp_replace", text, `(${STRING})|([\\[{,]\\s*,)|,(?=\\s*[\\]}])`, "$1$2");

const NOT_FINITE = "-?(?:nan|infinity|inf)";

/** DuckDB also reads a comma before a closing bracket, NaN and Infinity. */
export function isJson(text: Expr): Expr {
  const upToOne = `(?i)\\G((?:${STRING}|(?!${NOT_FINITE})[^"])*+)${NOT_FINITE}`;
  return share([str("regexp_replace", withoutLastCommas(text), upToOne, "$1 0 ")], isStrictJson);
}

/** One pass. The brackets make the parser read to the end of the text. */
const parses = (text: Expr): Expr => notNull(spark("try_parse_json", unknown, concat('[{"":', text, "}]")));

/** Malformed JSON fails on DuckDB, and Spark's functions would give NULL. */
export const checkedJson = (source: Expr): Expr =>
  share([as(source, types.VARCHAR)], (text) =>
    when(
      any(isNull(text), parses(text)),
      text,
      share([withoutLastCommas(text)], (mended) =>
        when(parses(mended), mended, raise("Malformed JSON: ", str("left", text, 200))),
      ),
    ),
  );

/** Spark writes 1.0E7 for 10000000.0, and escapes the characters beyond U+FFFF. */
export const respelled = (source: Expr): Expr =>
  share([source], (json) => {
    const tokens = texts("regexp_extract_all", json, `${STRING}|-?\\d[\\d.E-]*+|[^"\\d-]++`, 0);
    const fixed = transform(tokens, (token) =>
      choose(
        [
          [startsWith(token, '"'), jsonString(jsonUnquoted(token))],
          [matches(token, "\\dE"), jsonNumber(as(token, types.DOUBLE))],
        ],
        token,
      ),
    );
    return when(matches(json, "\\dE|\\\\uD"), joined(fixed), json);
  });

/** A step of Spark's path to a key. */
export function keyStep(key: Expr): Expr {
  const name = textValue(key);
  if (name === undefined) {
    return share([key], (k) =>
      choose(
        [
          [matches(k, "\\A\\*?\\z|(?s)\\A(?=.*['?]).*[.\\[]"), unable(".k", "look up the JSON key ", k)],
          [matches(k, "['?]"), concat(".", k)],
        ],
        concat("['", k, "']"),
      ),
    );
  }
  if (name === "" || name === "*" || (/['?]/.test(name) && /[.[]/.test(name))) refuse(`the JSON key '${name}'`);
  return lift(/['?]|^\w+$/.test(name) ? `.${name}` : `['${name}']`);
}

/** The JSON text at a path, in Spark's spelling. Only under a wildcard does Spark keep the quotes of a string. */
export function jsonAt(json: Expr, ...steps: readonly Arg[]): Expr {
  const constants = steps.map((step) => textValue(lift(step)));
  const path = constants.includes(undefined) ? concat("$[*]", ...steps) : `$[*]${constants.join("")}`;
  return str("get_json_object", concat("[", json, "]"), path);
}

export const jsonKeys = (json: Expr): Expr => texts("json_object_keys", json);
export const hasDistinctKeys = (json: Expr): Expr =>
  is(size(texts("array_distinct", jsonKeys(json))), "=", size(jsonKeys(json)));
export const jsonLength = (json: Expr): Expr => int("json_array_length", json);

/**
 * Spark passes over a member that is null, on to the next with that key if there is one. So each null is written as 0
 * and then as 1: only a null member reads as both.
 */
export const jsonMember = (object: Expr, key: Expr): Expr =>
  share([object, keyStep(key)], (json, step) => {
    const readsAs = (mark: string): Expr =>
      is(jsonAt(str("regexp_replace", json, `\\G((?:${STRING}|[^"n]++)*+)null`, `$1 ${mark}`), step), "=", mark);
    return when(all(bool("contains", json, "null"), readsAs("0"), readsAs("1")), "null", jsonAt(json, step));
  });

/** False only if the document has each key at most once, however it is spelled. */
export function mayRepeat(json: Expr, keys: readonly Expr[]): Expr {
  const twice = (key: Expr): Expr => is(int("locate", key, json, plus(int("locate", key, json), 1)), ">", 0);
  return any(matches(json, "\\\\[u/]"), ...keys.map(jsonString).map(twice));
}

/** A negative index counts from the end. */
export const jsonItem = (list: Expr, position: Expr): Expr =>
  share([list, position], (json, index) => {
    const fromStart = when(is(index, "<", 0), plus(jsonLength(json), index), index);
    return jsonAt(json, "[", as(fromStart, types.VARCHAR), "]");
  });

/** NULL for what is not an array. */
export const jsonItems = (list: Expr): Expr =>
  share([list], (json) => transform(indexes(jsonLength(json)), (i) => jsonAt(json, "[", as(i, types.VARCHAR), "]")));

/** What `->>` makes of a value in Spark's spelling. */
export const jsonText = (value: Expr): Expr =>
  share([value], (json) =>
    choose([
      [startsWith(json, '"'), jsonUnquoted(json)],
      [is(json, "<>", "null"), respelled(json)],
    ]),
  );
