/** A value of a query's result, from DuckDB's text of it to what dbt gives a template. */
import { isFloat, isInteger, isNested, isTemporal, type SqlType } from "../../core/types.js";
import { Decimal, decimalOf, duration, jsonText, parseMoment, str, type Value } from "../jinja/index.js";

/** Python's timedelta has no months, so DuckDB counts each as 30 days. */
function intervalOf(text: string): Value {
  const count = (unit: string): bigint => BigInt(new RegExp(`(-?\\d+) ${unit}`).exec(text)?.[1] ?? 0);
  const [, sign = "", hours = 0, minutes = 0, seconds = 0, fraction = ""] =
    /(-?)(\d+):(\d+):(\d+)(?:\.(\d+))?/.exec(text) ?? [];
  const clock = BigInt(`${(Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds)}${fraction.padEnd(6, "0")}`);
  const days = (count("year") * 12n + count("month")) * 30n + count("day");
  return duration(days * 86_400_000_000n + (sign ? -clock : clock));
}

function scalarOf(text: string, type: SqlType): Value {
  if (isInteger(type)) return BigInt(text);
  if (isFloat(type)) {
    const number = Number(text.replace("inf", "Infinity"));
    return decimalOf(type.kind === "FLOAT" ? Math.fround(number) : number);
  }
  if (type.kind === "BOOLEAN") return text === "true";
  if (type.kind === "DECIMAL") return decimalOf(text);
  if (type.kind === "INTERVAL") return str(intervalOf(text));
  if (type.kind === "TIME") return text.replace(/\.\d+/, (fraction) => fraction.padEnd(7, "0"));
  return (isTemporal(type) ? parseMoment(text) : undefined) ?? text;
}

/** Reads `[1, 2]`, `{'a': x}`, `(1, x)` and `{k=v}`. Text that could be taken for their punctuation is quoted. */
function nestedOf(text: string, whole: SqlType): Value {
  const tokens = text.match(/'(?:[^'\\]|\\.)*'|[[\]{}(),=]|: |[^[\]{}(),=' ](?:[^[\]{}(),=']*)/gs) ?? [];
  let at = 0;
  function members<T>(read: (index: number) => T): T[] {
    const found: T[] = [];
    while (at < tokens.length && !"]})".includes(tokens[at] ?? "")) {
      found.push(read(found.length));
      if (tokens[at] === ",") at++;
    }
    at++;
    return found;
  }
  function pair(key: SqlType, value: SqlType): [Value, Value] {
    const name = next(key);
    at++;
    return [name, next(value)];
  }
  function next(type: SqlType): Value {
    const token = tokens[at++] ?? "NULL";
    if (token === "NULL") return null;
    if (type.kind === "LIST") return members(() => next(type.element));
    if (type.kind === "MAP") return new Map(members(() => pair(type.key, type.value)));
    if (type.kind === "STRUCT") {
      const typeAt = (index: number): SqlType => type.fields[index]?.type ?? type;
      return token === "("
        ? members((index) => next(typeAt(index)))
        : new Map(members((index) => pair({ kind: "VARCHAR" }, typeAt(index))));
    }
    const value = scalarOf(token.startsWith("'") ? token.slice(1, -1).replace(/\\(.)/gs, "$1") : token, type);
    if (value instanceof Decimal) return Number(str(value));
    return isTemporal(type) ? str(value).replace(" ", "T") : value;
  }
  return next(whole);
}

/** A list, a struct or a map is given as JSON. */
export function cellOf(text: string | null, type: SqlType): Value {
  if (text === null) return null;
  return isNested(type) ? jsonText(nestedOf(text, type), false) : scalarOf(text, type);
}
