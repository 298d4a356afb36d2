/** Dates and times as microseconds since 1970, and as text in C's `%` codes. */
import { TemplateFault } from "./values.js";

export const second = 1_000_000n;
export const day = 86_400n * second;
export const floorDivide = (a: bigint, b: bigint): bigint => (a - (((a % b) + b) % b)) / b;
const pad = (value: number | bigint, width = 2): string => String(value).padStart(width, "0");
const spaced = (digits = ""): string => digits.replace(/^0+(?=.)/, (zeros) => " ".repeat(zeros.length));
const months = "January February March April May June July August September October November December".split(" ");
const weekdays = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");

export interface Offset {
  readonly micros: bigint;
  readonly label: string;
}

export function offsetIn(text: string): bigint {
  const [, sign = "+", hours = "0", minutes = "0"] = /([-+])(\d\d):?(\d\d)?/.exec(text) ?? [];
  return BigInt(`${sign}1`) * (BigInt(hours) * 60n + BigInt(minutes)) * 60n * second;
}

export const offsetText = ({ micros }: Offset, colon: string): string =>
  (micros < 0n ? "-" : "+") + strftime(micros < 0n ? -micros : micros, `%H${colon}%M`);

export const dateOf = (micros: bigint): Date => new Date(Number(floorDivide(micros, 1000n)));
export const fractionOf = (micros: bigint): bigint => micros - floorDivide(micros, second) * second;
export const dayOfYear = (date: Date): number =>
  Math.floor((date.getTime() - Date.UTC(date.getUTCFullYear(), 0, 1)) / 86_400_000) + 1;

export function isoCalendar(date: Date): [number, number, number] {
  const weekday = date.getUTCDay() || 7;
  const thursday = new Date(date.getTime() + (4 - weekday) * 86_400_000);
  return [thursday.getUTCFullYear(), Math.ceil(dayOfYear(thursday) / 7), weekday];
}

/** Formats microseconds since 1970 with C's `%` codes, in English. */
export function strftime(micros: bigint, format: string, offset?: Offset): string {
  const date = dateOf(micros);
  const [month = "", weekday = ""] = [months[date.getUTCMonth()], weekdays[date.getUTCDay()]];
  const codes: Record<string, string> = {
    Y: pad(date.getUTCFullYear(), 4),
    y: pad(date.getUTCFullYear() % 100),
    m: pad(date.getUTCMonth() + 1),
    d: pad(date.getUTCDate()),
    e: String(date.getUTCDate()).padStart(2),
    H: pad(date.getUTCHours()),
    I: pad(date.getUTCHours() % 12 || 12),
    M: pad(date.getUTCMinutes()),
    S: pad(date.getUTCSeconds()),
    f: pad(fractionOf(micros), 6),
    p: date.getUTCHours() < 12 ? "AM" : "PM",
    j: pad(dayOfYear(date), 3),
    B: month,
    b: month.slice(0, 3),
    A: weekday,
    a: weekday.slice(0, 3),
    w: String(date.getUTCDay()),
    u: String(isoCalendar(date)[2]),
    V: pad(isoCalendar(date)[1]),
    G: String(isoCalendar(date)[0]),
    U: pad(Math.floor((dayOfYear(date) + 6 - date.getUTCDay()) / 7)),
    W: pad(Math.floor((dayOfYear(date) + 7 - isoCalendar(date)[2]) / 7)),
    s: String(floorDivide(micros, second)),
    z: offset ? offsetText(offset, "") : "",
    Z: offset?.label ?? "",
    "%": "%",
  };
  codes.F = `${codes.Y}-${codes.m}-${codes.d}`;
  codes.R = `${codes.H}:${codes.M}`;
  codes.T = `${codes.R}:${codes.S}`;
  codes.X = codes.T;
  codes.D = `${codes.m}/${codes.d}/${codes.y}`;
  codes.x = codes.D;
  codes.c = `${codes.a} ${codes.b} ${codes.e} ${codes.T} ${codes.Y}`;
  Object.assign(codes, { h: codes.b, n: "\n", t: "\t", P: codes.p?.toLowerCase(), C: codes.Y?.slice(0, 2) });
  Object.assign(codes, { k: spaced(codes.H), l: spaced(codes.I), g: codes.G?.slice(2) });
  codes.r = `${codes.I}:${codes.M}:${codes.S} ${codes.p}`;
  return format.replace(/%([-_^]?)(.)/g, (whole, flag, code) => {
    const text = codes[code];
    if (text === undefined || !flag) return text ?? whole;
    return flag === "^" ? text.toUpperCase() : flag === "_" ? spaced(text) : spaced(text).trimStart();
  });
}

/** The usual ways to print a time to the second. */
export const timeStamps = (milliseconds: number): string[] =>
  ["%F %T", "%FT%T", "%Y%m%d%H%M%S", "%Y%m%d_%H%M%S", "%Y_%m_%d_%H_%M_%S"].map((format) =>
    strftime(BigInt(milliseconds) * 1000n, format),
  );

export const fieldNames = ["year", "month", "day", "hour", "minute", "second", "microsecond"];
export const fieldsOf = (micros: bigint): number[] => strftime(micros, "%Y %m %d %H %M %S %f").split(" ").map(Number);

export function fromFields(fields: readonly number[]): bigint {
  const [year = 1900, month = 1, dayOfMonth = 1, hour = 0, minute = 0, seconds = 0, micros = 0] = fields;
  const date = new Date(Date.UTC(2000, 0, 1, hour, minute, seconds));
  date.setUTCFullYear(year, month - 1, dayOfMonth);
  const result = BigInt(date.getTime()) * 1000n + BigInt(micros);
  if (fieldsOf(result).some((field, at) => field !== (fields[at] ?? field))) {
    throw new TemplateFault(`There is no such date or time: ${fields.join(", ")}.`);
  }
  return result;
}

/** `week` counts as ISO does. */
export function fromIsoWeek(year: number, week: number, weekday: number): bigint {
  const fourth = fromFields([year, 1, 4]);
  return fourth + BigInt((week - 1) * 7 + weekday - isoCalendar(dateOf(fourth))[2]) * day;
}

const short = (names: readonly string[]): string => names.map((name) => name.slice(0, 3)).join("|");
const codePatterns: Readonly<Record<string, string>> = {
  ...{ Y: "\\d{4}", G: "\\d{4}", y: "\\d\\d", m: "1[0-2]|0?[1-9]", d: "3[01]|[12]\\d|[0 ]?[1-9]", j: "\\d{1,3}" },
  ...{ H: "2[0-3]|[01]?\\d", I: "1[0-2]|0?[1-9]", M: "[0-5]?\\d", S: "[0-5]?\\d", f: "\\d{1,6}", p: "am|pm" },
  ...{ b: short(months), B: months.join("|"), a: short(weekdays), A: weekdays.join("|"), w: "[0-6]", u: "[1-7]" },
  ...{ U: "[0-5]?\\d", W: "[0-5]?\\d", V: "[0-5]?\\d", z: "Z|[-+]\\d\\d:?\\d\\d", Z: "UTC|GMT" },
};

function dayOf(found: Readonly<Record<string, string | undefined>>): bigint {
  const { Y, y, G, m = 1, d = 1, j, b, B, a, A, w, u, U, W, V } = found;
  const placeOf = (names: readonly string[], name = ""): number =>
    names.findIndex((each) => each.toLowerCase().startsWith(name.toLowerCase()));
  const year = Number(Y ?? (y ? Number(y) + (Number(y) < 69 ? 2000 : 1900) : 1900));
  const weekday = (a ?? A) ? placeOf(weekdays, a ?? A) : Number(w ?? u) % 7;
  const first = fromFields([year]);
  if (j) return first + BigInt(Number(j) - 1) * day;
  if (G && V && weekday >= 0) return fromIsoWeek(Number(G), Number(V), weekday || 7);
  if (!((U ?? W) && weekday >= 0))
    return fromFields([year, (b ?? B) ? placeOf(months, b ?? B) + 1 : Number(m), Number(d)]);
  // Week 1 begins on the year's first Sunday, or under %W its first Monday.
  const start = U ? 0 : 1;
  const lead = (7 + start - dateOf(first).getUTCDay()) % 7;
  return first + BigInt(lead + (Number(U ?? W) - 1) * 7 + ((weekday + 7 - start) % 7)) * day;
}

/** The time on the clock, and its offset if the text has one. */
export function strptime(text: string, format: string): { wall: bigint; offset: bigint | undefined } {
  const codes: string[] = [];
  const source = format.replace(/%(.)|\s+|\W/g, (whole, code) => {
    if (!code || code === "%") return code ?? (whole.trim() ? `\\${whole}` : "\\s+");
    codes.push(code);
    return `(${codePatterns[code] ?? "(?!)"})`;
  });
  const match = new RegExp(`^${source}$`, "i").exec(text);
  if (!match)
    throw new TemplateFault(`Cannot read "${text}" with the format "${format}".`, "Correct the text or the format.");
  const found = Object.fromEntries(codes.map((code, at) => [code, match[at + 1]]));
  const { H = 0, I, p = "", M = 0, S = 0, f = "", z } = found;
  const hour = I ? (Number(I) % 12) + (/pm/i.test(p) ? 12 : 0) : H;
  const clock = fromFields([1970, 1, 1, hour, M, S, f.padEnd(6, "0")].map(Number));
  return { wall: dayOf(found) + clock, offset: z === undefined ? undefined : offsetIn(z) };
}
