/** Python's ways of putting values into text: `%`, `str.format` and `json.dumps`. */
import { attributeOf, itemOf } from "./access.js";
import {
  HostObject,
  isTuple,
  type Keywords,
  numberArgument,
  numeric,
  repr,
  str,
  TemplateFault,
  type Value,
} from "./values.js";

/** Python rounds an exact half to the even digit, where `toFixed` rounds it up. */
export function fixed(value: number, digits: number): string {
  const [, kept = "", last = "", rest = ""] = /^(.*(\d)\.?)(\d{30})$/.exec(value.toFixed(digits + 30)) ?? [];
  return /^50*$/.test(rest) && Number(last) % 2 === 0 ? kept.replace(/\.$/, "") : value.toFixed(digits);
}

const exponential = (number: number, digits: number): string =>
  number.toExponential(digits).replace(/e([+-])(\d)$/, "e$10$2");

/** The `g` format. It has an exponent for a number of more than `widest` digits. */
function general(number: number, digits: number, widest = digits): string {
  const [mantissa = "", power = ""] = exponential(number, digits - 1).split("e");
  const trimmed = (text: string): string => (text.includes(".") ? text.replace(/\.?0*$/, "") : text);
  const isPlain = Number(power) >= -4 && Number(power) < widest;
  return isPlain ? trimmed(fixed(number, digits - 1 - Number(power))) : `${trimmed(mantissa)}e${power}`;
}

function converted(value: Value, type: string, precision: number | undefined): string {
  if (/[EFGX]/.test(type)) return converted(value, type.toLowerCase(), precision).toUpperCase();
  if (type === "r" || type === "a") return repr(value);
  if (type === "" && precision !== undefined && typeof value === "number")
    return general(value, precision || 1, (precision || 1) - 1).replace(/^-?\d+$/, "$&.0");
  if (type === "" || type === "s") return str(value).slice(0, precision);
  if (type === "c") return typeof value === "string" ? value : String.fromCodePoint(numberArgument(value));
  const number = numberArgument(value);
  if (!Number.isFinite(number) && typeof value !== "bigint") return str(value);
  if (type === "f") return fixed(number, precision ?? 6);
  if (type === "%") return `${fixed(number * 100, precision ?? 6)}%`;
  if (type === "e") return exponential(number, precision ?? 6);
  if (type === "g" || (type === "n" && typeof value === "number")) return general(number, (precision ?? 6) || 1);
  const whole = typeof value === "bigint" ? value : BigInt(Math.trunc(number));
  return whole.toString({ x: 16, o: 8, b: 2 }[type] ?? 10);
}

function formatted(value: Value, specification: string): string {
  const match = /^(?:(.)?([<>^=]))?([-+ ])?(#)?(0)?(\d+)?([,_])?(?:\.(\d+))?([sradiucnfFeEgGxXob%])?$/s.exec(
    specification,
  );
  if (!match) throw new TemplateFault(`The format "${specification}" is not supported.`, "Use a simpler format.");
  const [, fill, align, sign = "-", prefixed, zero, width = "0", comma, precision, type = ""] = match;
  const subject = typeof value === "boolean" && specification && !/[sra]/.test(type) ? BigInt(value) : value;
  let text = converted(subject, type, precision === undefined ? undefined : Number(precision));
  if (comma) text = text.replace(/\d+/, (digits) => digits.replace(/\B(?=(\d{3})+$)/g, comma));
  const isNumber = numeric(value) !== undefined && !/[srac]/.test(type);
  const [minus = ""] = (isNumber && /^-/.exec(text)) || [];
  const lead = (minus || (isNumber && sign !== "-" ? sign : "")) + (prefixed && /[xob]/i.test(type) ? `0${type}` : "");
  const [digits, filler] = [text.slice(minus.length), fill ?? zero ?? " "];
  if (align === "=" || (zero && !align && isNumber))
    return lead + padded(digits, Number(width) - lead.length, ">", filler);
  return padded(lead + digits, Number(width), align ?? (isNumber ? ">" : "<"), filler);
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
    /%(?:\(([^)]*)\))?([-+0 #]*)(\d*)(\.\d+)?([a-zEFGX%])/g,
    (_, name, flags: string, width, precision = "", type) => {
      if (type === "%") return "%";
      const value = name && values instanceof Map ? values.get(name) : positional.shift();
      if (value === undefined) throw missing();
      const flag = (...signs: string[]): string => signs.find((sign) => flags.includes(sign)) ?? "";
      const zero = flag("-") || /[sr]/.test(type) ? "" : flag("0");
      const align = flag("-") ? "<" : zero ? "" : ">";
      return formatted(value, `${align}${flag("+", " ")}${flag("#")}${zero}${width}${precision}${type}`);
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
