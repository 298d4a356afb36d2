/** Python's ways of putting values into text: `%`, `str.format` and `json.dumps`. */
import { attributeOf, itemOf } from "./access.js";
import {
  compare,
  HostObject,
  isAbsent,
  isTuple,
  type Keywords,
  numberArgument,
  numeric,
  repr,
  str,
  TemplateFault,
  truthy,
  type Value,
} from "./values.js";

/** Python rounds an exact half to the even digit, where `toFixed` rounds it up. */
export function fixed(value: number, digits: number): string {
  const [, kept = "", last = "", rest = ""] = /^(.*(\d)\.?)(\d{30})$/.exec(value.toFixed(digits + 30)) ?? [];
  return /^50*$/.test(rest) && Number(last) % 2 === 0 ? kept.replace(/\.$/, "") : value.toFixed(digits);
}

function converted(value: Value, type: string, precision: number | undefined): string {
  if (type === "r") return repr(value);
  if (type === "" && precision !== undefined && typeof value === "number")
    return repr(Number(value.toPrecision(precision || 1)));
  if (type === "" || type === "s") return str(value).slice(0, precision);
  const number = numberArgument(value);
  if (type === "f") return fixed(number, precision ?? 6);
  if (type === "%") return `${fixed(number * 100, precision ?? 6)}%`;
  if (type === "e") return number.toExponential(precision ?? 6).replace(/e([+-])(\d)$/, "e$10$2");
  if (type === "g") return String(Number(number.toPrecision(precision ?? 6)));
  const whole = typeof value === "bigint" ? value : BigInt(Math.trunc(number));
  const digits = whole.toString({ x: 16, X: 16, o: 8, b: 2 }[type] ?? 10);
  return type === "X" ? digits.toUpperCase() : digits;
}

function formatted(value: Value, specification: string): string {
  const match = /^(?:(.)?([<>^]))?([-+ ])?(0)?(\d+)?([,_])?(?:\.(\d+))?([srdifegxXob%])?$/s.exec(specification);
  if (!match) throw new TemplateFault(`The format "${specification}" is not supported.`, "Use a simpler format.");
  const [, fill, align, sign = "-", zero, width = "0", comma, precision, type = ""] = match;
  let text = converted(value, type, precision === undefined ? undefined : Number(precision));
  if (comma) text = text.replace(/\d+/, (digits) => digits.replace(/\B(?=(\d{3})+$)/g, comma));
  if (sign !== "-" && !text.startsWith("-")) text = sign + text;
  if (zero && !align) return zeroFilled(text, Number(width));
  return padded(text, Number(width), align ?? (numeric(value) === undefined ? "<" : ">"), fill ?? " ");
}

export function padded(text: string, width: number, align: string, fill: string): string {
  const room = Math.max(0, width - [...text].length);
  const before = align === ">" ? room : align === "^" ? Math.floor(room / 2) : 0;
  return fill.repeat(before) + text + fill.repeat(room - before);
}

export function zeroFilled(text: string, width: number): string {
  const sign = /^[-+]?/.exec(text)?.[0] ?? "";
  return sign + text.slice(sign.length).padStart(width - sign.length, "0");
}

const missing = (): TemplateFault =>
  new TemplateFault("The format string asks for a value that is not given.", "Give one value per field.");

/** `"%s" % values`. */
export function percentFormat(template: string, values: Value): string {
  const positional = Array.isArray(values) && isTuple(values) ? [...values] : [values];
  return template.replace(
    /%(?:\((\w+)\))?([-+0]*)(\d*)(\.\d+)?([a-zX%])/g,
    (_, name, flags: string, width, precision = "", type) => {
      if (type === "%") return "%";
      const value = name && values instanceof Map ? values.get(name) : positional.shift();
      if (value === undefined) throw missing();
      const zero = flags.includes("0") ? "0" : "";
      const align = flags.includes("-") ? "<" : zero ? "" : ">";
      return formatted(value, `${align}${flags.includes("+") ? "+" : ""}${zero}${width}${precision}${type}`);
    },
  );
}

/** A name, its attributes and items, a conversion, and a specification that may hold fields of its own. */
const field = /\{\{|\}\}|\{(\w*)((?:\.\w+|\[[^\]]*\])*)(?:!([rs]))?(?::((?:[^{}]|\{\w*\})*))?\}/g;

/** `"{}".format(...)`. */
export function braceFormat(template: string, args: readonly Value[], keywords: Keywords): string {
  let next = 0;
  const step = (owner: Value, [, attribute, key = ""]: RegExpMatchArray): Value =>
    attribute ? attributeOf(owner, attribute) : itemOf(owner, /^\d+$/.test(key) ? BigInt(key) : key);
  const fill = (text: string): string =>
    text.replace(field, (whole, name?: string, path = "", conversion?: string, written = "") => {
      if (name === undefined) return whole.charAt(0);
      const root = /^\d*$/.test(name) ? args[name === "" ? next++ : Number(name)] : keywords.get(name);
      if (root === undefined) throw missing();
      const found = [...String(path).matchAll(/\.(\w+)|\[(.*?)\]/g)].reduce(step, root);
      const value = conversion === "r" ? repr(found) : conversion === "s" ? str(found) : found;
      const specification = fill(written);
      const own = specification && value instanceof HostObject ? value.behaviour.format : undefined;
      return own ? own(specification) : formatted(value, specification);
    });
  return fill(template);
}

export function jsonText(value: Value, sortKeys: Value | undefined): string {
  if (isAbsent(value)) return "null";
  if (typeof value === "boolean") return String(value);
  if (numeric(value) !== undefined) return str(value);
  if (Array.isArray(value)) return `[${value.map((item) => jsonText(item, sortKeys)).join(", ")}]`;
  if (value instanceof Map) {
    const entries = truthy(sortKeys) ? [...value].sort(([a], [b]) => compare(a, b)) : [...value];
    return `{${entries.map(([key, item]) => `${jsonText(str(key), false)}: ${jsonText(item, sortKeys)}`).join(", ")}}`;
  }
  return JSON.stringify(str(value)).replace(
    /[\u007f-\uffff]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
