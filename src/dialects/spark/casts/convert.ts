/** CAST and TRY_CAST, with DuckDB's meaning. */
import { literal } from "../../../core/ir/build.js";
import type { Expr } from "../../../core/ir/nodes.js";
import {
  fieldName,
  isNested,
  isNumeric,
  isTemporal,
  isTimestamp,
  type SqlType,
  sameName,
  sameType,
  types,
  typeText,
} from "../../../core/types.js";
import {
  array,
  as,
  field,
  fieldsOf,
  given,
  is,
  nativeArgs,
  none,
  plus,
  quotient,
  share,
  spark,
  struct,
  textValue,
  times,
  transform,
  when,
} from "../native.js";
import { refuse } from "../rule.js";
import { entriesOf } from "../values/keys.js";
import { fromMicros, microsOf, microsOfDay, timeOfMicros } from "../values/times.js";
import { textToBlob, textToBoolean, textToMoment, textToTime, textToUuid } from "./from-text.js";
import { fromJson, textToJson, toJson } from "./json.js";
import { type Mode, numberToNumber, textToNumber } from "./numbers.js";
import { textToInterval } from "./to-interval.js";
import { toText } from "./to-text.js";

const coarseUnits: Partial<Record<SqlType["kind"], number>> = { TIMESTAMP_S: 1_000_000, TIMESTAMP_MS: 1000 };

/** A count of microseconds in a larger unit, rounded away from zero at the half. */
export const roundedUnits = (count: Expr, unit: number): Expr =>
  share([count], (micros) => quotient(plus(micros, when(is(micros, "<", 0), -unit / 2, unit / 2)), unit));

function betweenMoments(value: Expr, type: SqlType): Expr {
  const unit = coarseUnits[type.kind];
  return as(unit ? fromMicros(times(roundedUnits(microsOf(value), unit), unit)) : value, type);
}

function fromText(text: Expr, type: SqlType, mode: Mode): Expr | undefined {
  if (isNumeric(type)) {
    const constant = textValue(text) ?? "";
    const isPlain = /^(?:0|-?[1-9]\d{0,17})$/.test(constant);
    return isPlain ? numberToNumber(literal(constant, types.BIGINT), type, mode) : textToNumber(text, type, mode);
  }
  if (isTemporal(type))
    return betweenMoments(textToMoment(text, coarseUnits[type.kind] ? types.TIMESTAMP : type, mode), type);
  switch (type.kind) {
    case "BOOLEAN":
      return textToBoolean(text, mode);
    case "TIME":
      return textToTime(text, mode);
    case "INTERVAL":
      return textToInterval(text, mode);
    case "UUID":
      return textToUuid(text, mode);
    case "BLOB":
      return textToBlob(text, mode);
    case "JSON":
      return textToJson(text, mode);
    default:
      return undefined;
  }
}

function betweenNested(value: Expr, type: SqlType, mode: Mode): Expr | undefined {
  const from = value.type;
  if (from.kind === "LIST" && type.kind === "LIST") {
    const item = (each: Expr): Expr => convert(each, type.element, mode);
    const written = nativeArgs(value, "array");
    if (written) return array(...written.map(item));
    return from.element.kind === "NULL" ? value : transform(value, item);
  }
  if (from.kind === "MAP" && type.kind === "MAP") {
    const entries = transform(entriesOf(value), (entry) =>
      struct([
        ["key", convert(field(entry, 0), type.key)],
        ["value", convert(field(entry, 1), type.value, mode)],
      ]),
    );
    return spark("map_from_entries", type, entries);
  }
  if (from.kind !== "STRUCT" || type.kind !== "STRUCT") return undefined;
  // Fields match by name, unless either side has no names.
  const byPosition = [...from.fields, ...type.fields].some(({ name }) => name === "");
  return share([value], (shared) => {
    const values = fieldsOf(shared);
    const entries = type.fields.map((target, i) => {
      const position = byPosition ? i : from.fields.findIndex(({ name }) => sameName(name, target.name));
      return [fieldName(target, i), convert(values[position] ?? none, target.type, mode)] as const;
    });
    return given([shared], struct(entries));
  });
}

function converted(value: Expr, type: SqlType, mode: Mode): Expr | undefined {
  const from = value.type;
  if (from.kind === "NULL" || (value.kind === "literal" && value.value === null)) return value;
  if (type.kind === "VARCHAR") return toText(value);
  if (from.kind === "VARCHAR") return fromText(value, type, mode);
  // DuckDB prints a list of JSON as it does any list, which is not JSON.
  if (type.kind === "JSON") return from.kind === "LIST" && from.element.kind === "JSON" ? undefined : toJson(value);
  if (from.kind === "JSON") return fromJson(value, type, mode, convert);
  if (isNumeric(from) && isNumeric(type)) return numberToNumber(value, type, mode);
  if (isNumeric(from) && type.kind === "BOOLEAN") return is(value, "<>", 0);
  if (from.kind === "BOOLEAN" && isNumeric(type)) return as(value, type, mode);
  if (isTemporal(from) && isTemporal(type)) return betweenMoments(value, type);
  if (isTimestamp(from) && from.kind !== "TIMESTAMPTZ" && type.kind === "TIME") return timeOfMicros(microsOfDay(value));
  return isNested(from) ? betweenNested(value, type, mode) : undefined;
}

export function convert(value: Expr, type: SqlType, mode: Mode = "strict"): Expr {
  if (sameType(value.type, type)) return value;
  const result = converted(value, type, mode) ?? refuse(`a cast from ${typeText(value.type)} to ${typeText(type)}`);
  return as(result, type);
}

export const toDouble = (value: Expr): Expr => convert(value, types.DOUBLE);
export const toLong = (value: Expr): Expr => convert(value, types.BIGINT);
export const toInt = (value: Expr): Expr => convert(value, types.INTEGER);
export const toBoolean = (value: Expr): Expr => convert(value, types.BOOLEAN);
