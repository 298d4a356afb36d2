/** Casts to and from JSON. */
import type { Expr } from "../../../core/ir/nodes.js";
import { isFloat, isInteger, isNumeric, type SqlType, types, typeText } from "../../../core/types.js";
import {
  all,
  array,
  as,
  choose,
  coalesce,
  concat,
  field,
  fieldsOf,
  filter,
  given,
  is,
  lift,
  matches,
  none,
  raise,
  share,
  size,
  spark,
  struct,
  transform,
  when,
} from "../native.js";
import { refuse } from "../rule.js";
import {
  checkedJson,
  hasDistinctKeys,
  isJson,
  jsonAt,
  jsonItems,
  jsonKeys,
  jsonMember,
  jsonNumber,
  jsonString,
  jsonText,
  respelled,
  startsWith,
} from "../values/json.js";
import { entriesOf } from "../values/keys.js";
import { checked, type Mode } from "./numbers.js";
import { enclosed, toText } from "./to-text.js";

export const textToJson = (source: Expr, mode: Mode): Expr =>
  checked(source, types.JSON, mode, (text) => when(isJson(text), text));

/** A value inside a document, where NULL is `null`. */
export const jsonValue = (value: Expr): Expr => coalesce(toJson(value), "null");
export const jsonEntry = (key: Expr, value: Expr): Expr => concat(jsonString(toText(key)), ":", jsonValue(value));
export const jsonArray = (items: Expr): Expr => enclosed("[", items, ",", "]");
export const jsonObject = (entries: Expr): Expr => enclosed("{", entries, ",", "}");

/** DuckDB writes a decimal of up to this many digits as a double. */
const DOUBLE_DIGITS = 15;

export function toJson(value: Expr): Expr {
  const { type } = value;
  if (isFloat(type) || (type.kind === "DECIMAL" && type.precision <= DOUBLE_DIGITS))
    return jsonNumber(as(value, types.DOUBLE));
  if (isNumeric(type) || type.kind === "BOOLEAN" || type.kind === "NULL") return toText(value);
  switch (type.kind) {
    case "JSON":
      return respelled(jsonAt(checkedJson(value)));
    case "LIST":
      return jsonArray(transform(value, jsonValue));
    case "MAP":
      return jsonObject(transform(entriesOf(value), (entry) => jsonEntry(field(entry, 0), field(entry, 1))));
    case "STRUCT":
      return share([value], (shared) => {
        const values = fieldsOf(shared);
        if (type.fields.some(({ name }) => name === ""))
          return given([shared], jsonArray(array(...values.map(jsonValue))));
        return given(
          [shared],
          jsonObject(array(...type.fields.map(({ name }, i) => jsonEntry(lift(name), values[i] ?? none)))),
        );
      });
    default:
      return jsonString(toText(value));
  }
}

type Convert = (value: Expr, type: SqlType, mode: Mode) => Expr;

export interface Reading {
  readonly mode: Mode;
  /** A strict cast also fails on a key that the struct lacks. */
  readonly allKeys: boolean;
  readonly convert: Convert;
}

const REAL = "\\A-?\\d+[.E]";

/** Spellings that a cast from text takes, and a cast from a JSON string does not. */
function looseSpelling(type: SqlType): string | undefined {
  if (isInteger(type)) return '[.+_]|\\A"\\s*(?:0\\d|-?\\d+[eE])';
  if (isFloat(type)) return '_|\\A"\\s*(?:\\+|0\\d)|\\s"\\z';
  return type.kind === "BOOLEAN" ? '(?i)\\A"[yn10]"\\z' : undefined;
}

function readScalar(json: Expr, type: SqlType, { mode, convert }: Reading): Expr {
  if (type.kind === "VARCHAR") return when(matches(json, REAL), toText(as(json, types.DOUBLE)), jsonText(json));
  const loose = looseSpelling(type);
  // With its quotes left on, it fails to convert.
  const fromText = convert(loose ? when(matches(json, loose), json, jsonText(json)) : jsonText(json), type, mode);
  if (!isNumeric(type) && type.kind !== "BOOLEAN") return fromText;

  return choose(
    [
      [matches(json, "\\A[tf]"), convert(is(json, "=", "true"), type, mode)],
      [matches(json, type.kind === "BOOLEAN" ? "\\A[-\\d]" : REAL), convert(as(json, types.DOUBLE), type, mode)],
    ],
    fromText,
  );
}

/** `source` is a value in Spark's spelling. */
export function readJson(source: Expr, type: SqlType, reading: Reading): Expr {
  return share([source], (json) => {
    const isStrict = reading.mode === "strict";
    const mismatch = isStrict
      ? when(is(json, "<>", "null"), raise("Could not convert ", json, ` to ${typeText(type)}`))
      : none;
    const member = (key: Expr, target: SqlType): Expr => readJson(jsonMember(json, key), target, reading);
    switch (type.kind) {
      case "JSON":
        return as(when(is(json, "<>", "null"), respelled(json)), type);
      case "LIST":
        return when(
          startsWith(json, "["),
          transform(jsonItems(json), (item) => readJson(item, type.element, reading)),
          mismatch,
        );
      case "MAP": {
        const keys = transform(jsonKeys(json), (key) => reading.convert(key, type.key, "strict"));
        const values = transform(jsonKeys(json), (key) => member(key, type.value));
        return when(
          all(startsWith(json, "{"), hasDistinctKeys(json)),
          spark("map_from_arrays", type, keys, values),
          mismatch,
        );
      }
      case "STRUCT": {
        const names = type.fields.map(({ name }) => name || refuse("a cast from JSON to a row without names"));
        const entries = type.fields.map((each) => [each.name, member(lift(each.name), each.type)] as const);
        if (!isStrict) return when(is(json, "<>", "null"), struct(entries));
        const hasOnce = (name: string): Expr => is(size(filter(jsonKeys(json), (key) => is(key, "=", name))), "=", 1);
        const hasNoOthers = reading.allKeys ? [is(size(jsonKeys(json)), "=", names.length)] : [];
        return when(all(startsWith(json, "{"), ...names.map(hasOnce), ...hasNoOthers), struct(entries), mismatch);
      }
      default:
        return readScalar(json, type, reading);
    }
  });
}

export const fromJson = (json: Expr, type: SqlType, mode: Mode, convert: Convert): Expr =>
  readJson(jsonAt(checkedJson(json)), type, { mode, allKeys: true, convert });
