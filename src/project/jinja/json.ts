/** Python's `json.dumps` and `json.loads`. */
import { compare, isAbsent, numeric, str, truthy, type Value } from "./values.js";

const ascii = (text: string): string =>
  JSON.stringify(text).replace(/[\u007f-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** With `indent`, each item has a line of its own. */
export function jsonText(whole: Value, sortKeys: Value | undefined, indent?: string): string {
  function text(value: Value, margin: string): string {
    if (isAbsent(value)) return "null";
    if (typeof value === "boolean" || (typeof value === "number" && !Number.isFinite(value))) return String(value);
    if (numeric(value) !== undefined) return str(value);
    if (!Array.isArray(value) && !(value instanceof Map)) return ascii(str(value));
    const inner = margin + (indent ?? "");
    const keyText = (key: Value): string => ascii(typeof key === "boolean" || key === null ? String(key) : str(key));
    const items = Array.isArray(value)
      ? value.map((item) => text(item, inner))
      : (truthy(sortKeys) ? [...value].sort(([a], [b]) => compare(a, b)) : [...value]).map(
          ([key, item]) => `${keyText(key)}: ${text(item, inner)}`,
        );
    const isFlat = indent === undefined || items.length === 0;
    const inside = isFlat ? items.join(", ") : `\n${inner}${items.join(`,\n${inner}`)}\n${margin}`;
    return Array.isArray(value) ? `[${inside}]` : `{${inside}}`;
  }
  return text(whole, "");
}

const scalar = /"(?:[^"\\]|\\.)*"|-?(?:0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?|NaN|-?Infinity/g;

/**
 * Undefined if it is no JSON. JSON.parse would round long ints, take 1.0 for 1 and move keys that are numbers, so each
 * string and number passes through it as a string that begins with a mark of its type.
 */
export function parseJson(text: string): Value | undefined {
  const marked = text.replace(scalar, (found, fraction, exponent) =>
    found.startsWith('"')
      ? `"s${found.slice(1)}`
      : `"${fraction || exponent || /[NI]/.test(found) ? "f" : "i"}${found}"`,
  );
  function unmarked(data: unknown): Value {
    if (typeof data === "string")
      return data.startsWith("s")
        ? data.slice(1)
        : data.startsWith("i")
          ? BigInt(data.slice(1))
          : Number(data.slice(1));
    if (Array.isArray(data)) return data.map(unmarked);
    if (typeof data !== "object" || data === null) return data as Value;
    const entries = Object.entries(data);
    if (entries.some(([key]) => !key.startsWith("s"))) throw new SyntaxError("A key is not a string.");
    return new Map(entries.map(([key, item]) => [key.slice(1), unmarked(item)]));
  }
  try {
    return unmarked(JSON.parse(marked));
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}
