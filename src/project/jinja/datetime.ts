/** Python's `datetime` module. */
import { attributeOf } from "./access.js";
import {
  type Behaviour,
  type Callable,
  fn,
  HostObject,
  hostObject,
  numberArgument,
  numeric,
  own,
  str,
  TemplateFault,
  tuple,
  type Value,
} from "./values.js";

const second = 1_000_000n;
const day = 86_400n * second;
const floorDivide = (a: bigint, b: bigint): bigint => (a - (((a % b) + b) % b)) / b;
const pad = (value: number | bigint, width = 2): string => String(value).padStart(width, "0");
const months = "January February March April May June July August September October November December".split(" ");
const weekdays = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");

/** A zone as it is at one time. As with pytz, arithmetic keeps it. */
interface Offset {
  readonly micros: bigint;
  readonly label: string;
  readonly zone: Zone;
}

/** "aware" is a datetime that knows it is in UTC. */
type MomentKind = "date" | "naive" | "aware" | Offset;

export class Zone extends HostObject {
  private readonly name: string;

  /** By its IANA name. */
  constructor(name: string) {
    // The offset that holds at the wall time taken for UTC is at most an hour wrong, so a second look mends it.
    const localize = fn(["dt"], (value) => {
      const offset = this.at(microsOf(value) - this.at(microsOf(value)).micros);
      return moment(microsOf(value) - offset.micros, offset);
    });
    super({ type: "timezone", text: () => name, attribute: (key) => own({ zone: name, localize }, key) });
    this.name = name;
  }

  at(instant: bigint): Offset {
    if (this.name === "UTC") return { micros: 0n, label: "UTC", zone: this };
    const written = (timeZoneName: "short" | "longOffset"): string =>
      new Intl.DateTimeFormat("en-US", { timeZone: this.name, timeZoneName }).formatToParts(dateOf(instant)).at(-1)
        ?.value ?? "";
    return { micros: offsetIn(written("longOffset")), label: written("short"), zone: this };
  }
}

export const utc = new Zone("UTC");

function offsetIn(text: string): bigint {
  const [, sign = "+", hours = "0", minutes = "0"] = /([-+])(\d\d):?(\d\d)?/.exec(text) ?? [];
  return BigInt(`${sign}1`) * (BigInt(hours) * 60n + BigInt(minutes)) * 60n * second;
}

const offsetText = ({ micros }: Offset, colon: string): string =>
  (micros < 0n ? "-" : "+") + strftime(micros < 0n ? -micros : micros, `%H${colon}%M`);

const dateOf = (micros: bigint): Date => new Date(Number(floorDivide(micros, 1000n)));
const fractionOf = (micros: bigint): bigint => micros - floorDivide(micros, second) * second;
const dayOfYear = (date: Date): number =>
  Math.floor((date.getTime() - Date.UTC(date.getUTCFullYear(), 0, 1)) / 86_400_000) + 1;

function isoCalendar(date: Date): [number, number, number] {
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
  return format.replace(
    /%(-?)(.)/g,
    (whole, bare, code) => (bare ? codes[code]?.replace(/^[0 ]+(?=.)/, "") : codes[code]) ?? whole,
  );
}

/** The usual ways to print a time to the second. */
export const timeStamps = (milliseconds: number): string[] =>
  ["%F %T", "%FT%T", "%Y%m%d%H%M%S", "%Y%m%d_%H%M%S", "%Y_%m_%d_%H_%M_%S"].map((format) =>
    strftime(BigInt(milliseconds) * 1000n, format),
  );

const fieldNames = ["year", "month", "day", "hour", "minute", "second", "microsecond"];
const fieldsOf = (micros: bigint): number[] => strftime(micros, "%Y %m %d %H %M %S %f").split(" ").map(Number);

function fromFields(fields: readonly number[]): bigint {
  const [year = 1900, month = 1, dayOfMonth = 1, hour = 0, minute = 0, seconds = 0, micros = 0] = fields;
  const date = new Date(Date.UTC(2000, 0, 1, hour, minute, seconds));
  date.setUTCFullYear(year, month - 1, dayOfMonth);
  const result = BigInt(date.getTime()) * 1000n + BigInt(micros);
  if (fieldsOf(result).some((field, at) => field !== (fields[at] ?? field))) {
    throw new TemplateFault(`There is no such date or time: ${fields.join(", ")}.`);
  }
  return result;
}

function microsOf(value: Value | undefined): bigint {
  if (value instanceof HostObject && typeof value.behaviour.key === "bigint") return value.behaviour.key;
  throw new TemplateFault(
    `Expected a date or a time, not "${str(value)}".`,
    "Read text with modules.datetime.datetime.strptime().",
  );
}

const isA = (value: Value, type: string): boolean => value instanceof HostObject && value.behaviour.type === type;

const inZone = (instant: bigint, zone: Value | undefined): HostObject =>
  moment(instant, zone instanceof Zone ? zone.at(instant) : "naive");

/** The time that a clock in the zone shows as `wall`. */
function onWall(wall: bigint, zone: Value | undefined): HostObject {
  const offset = zone instanceof Zone ? zone.at(wall) : undefined;
  return moment(wall - (offset?.micros ?? 0n), offset ?? "naive");
}

/** A date or a datetime, from microseconds since 1970. */
export function moment(given: bigint, kind: MomentKind): HostObject {
  const micros = kind === "date" ? floorDivide(given, day) * day : given;
  const type = kind === "date" ? "date" : "datetime";
  const offset = kind === "aware" ? utc.at(micros) : typeof kind === "object" ? kind : undefined;
  const wall = micros + (offset?.micros ?? 0n);
  const iso = (separator: string): string =>
    strftime(wall, kind === "date" ? "%F" : `%F${separator}%T${fractionOf(wall) ? ".%f" : ""}`) +
    (offset ? offsetText(offset, ":") : "");
  const methods: Record<string, Callable> = {
    strftime: fn(["format"], (format) => strftime(wall, str(format), offset)),
    isoformat: fn(["sep"], (separator = "T") => iso(str(separator))),
    date: () => moment(wall, "date"),
    time: () => timeOfDay(wall),
    timetz: () => timeOfDay(wall, offset?.zone),
    weekday: () => BigInt(isoCalendar(dateOf(wall))[2] - 1),
    isoweekday: () => BigInt(isoCalendar(dateOf(wall))[2]),
    isocalendar: () => tuple(isoCalendar(dateOf(wall)).map(BigInt)),
    toordinal: () => floorDivide(wall, day) + 719_163n,
    timestamp: () => Number(micros) / 1e6,
    astimezone: fn(["tz"], (zone) => inZone(micros, zone ?? utc)),
    replace: fn([...fieldNames, "tzinfo"], (...args) => {
      const changed = fromFields(fieldsOf(wall).map((field, at) => numberArgument(args[at], field)));
      return args[7] === undefined ? moment(changed - wall + micros, kind) : onWall(changed, args[7]);
    }),
  };
  const operate: Behaviour["operate"] = (operator, other, flipped) => {
    if (isA(other, "timedelta") && operator === "+") return moment(micros + microsOf(other), kind);
    if (operator !== "-" || flipped) return undefined;
    if (isA(other, "timedelta")) return moment(micros - microsOf(other), kind);
    return isA(other, type) ? duration(micros - microsOf(other)) : undefined;
  };
  const attribute = (name: string): Value | undefined => {
    if (name === "tzinfo") return offset?.zone ?? null;
    const field = fieldsOf(wall)[fieldNames.indexOf(name)];
    return field === undefined ? own(methods, name) : BigInt(field);
  };
  const format = (pattern: string): string => strftime(wall, pattern, offset);
  return new HostObject({ type, key: micros, text: () => iso(" "), format, attribute, operate });
}

const timeNames = [...fieldNames.slice(3), "tzinfo"];

/** What a clock shows at `wall`, on no day. */
function timeOfDay(wall: bigint, zone: Value = null): HostObject {
  const micros = wall - floorDivide(wall, day) * day;
  // Only UTC has one offset on every day.
  const offset = zone === utc ? utc.at(0n) : undefined;
  const format = (pattern: string): string => strftime(fromFields([1900]) + micros, pattern, offset);
  const text = (): string => format(fractionOf(micros) ? "%T.%f" : "%T") + (offset ? offsetText(offset, ":") : "");
  const fields = fieldsOf(micros).slice(3);
  const attributes = {
    ...Object.fromEntries(fields.map((field, at) => [timeNames[at], BigInt(field)])),
    tzinfo: zone,
    isoformat: text,
    strftime: fn(["format"], (pattern) => format(str(pattern))),
    replace: newTime(fields, zone),
  };
  return hostObject("time", attributes, { key: micros, text, format });
}

const newTime = (defaults: readonly number[], zone: Value): Callable =>
  fn(timeNames, (...args) => {
    const fields = defaults.map((field, at) => numberArgument(args[at], field));
    return timeOfDay(fromFields([1970, 1, 1, ...fields]), args[4] === undefined ? zone : args[4]);
  });

const combine = fn(["date", "time", "tzinfo"], (date = null, time = null, zone) => {
  if (!isA(time, "time") || !(isA(date, "date") || isA(date, "datetime")))
    throw new TemplateFault("combine takes a date and a time.", "Make the time with modules.datetime.time().");
  const midnight = fromFields(fieldNames.slice(0, 3).map((name) => numberArgument(attributeOf(date, name))));
  return onWall(midnight + microsOf(time), zone === undefined ? attributeOf(time, "tzinfo") : zone);
});

function timeFromIso(text: Value | undefined): HostObject {
  const found = parseMoment(`1970-01-01T${str(text)}`);
  if (!found) throw new TemplateFault(`Cannot read "${str(text)}" as a time.`, "Write it as 06:30 or 06:30:00.");
  return timeOfDay(microsOf(found), attributeOf(found, "tzinfo"));
}

/** The first and the last value of a kind. */
const limitsOf = (kind: "date" | "naive"): Record<string, Value> => ({
  min: moment(fromFields([1]), kind),
  max: moment(fromFields([9999, 12, 31]) + day - 1n, kind),
});

export function duration(micros: bigint): HostObject {
  const days = floorDivide(micros, day);
  const rest = micros - days * day;
  const clock = (): string => strftime(rest, `%-H:%M:%S${fractionOf(rest) ? ".%f" : ""}`);
  const operate: Behaviour["operate"] = (operator, other, flipped) => {
    if (operator === "*" && numeric(other) !== undefined)
      return duration(BigInt(Math.round(Number(micros) * numberArgument(other))));
    if (operator === "-" && flipped && other === 0n) return duration(-micros);
    if (!isA(other, "timedelta")) return undefined;
    if (operator === "/") return Number(micros) / Number(microsOf(other));
    return operator === "+"
      ? duration(micros + microsOf(other))
      : operator === "-"
        ? duration(micros - microsOf(other))
        : undefined;
  };
  return hostObject(
    "timedelta",
    { days, seconds: rest / second, microseconds: rest % second, total_seconds: () => Number(micros) / 1e6 },
    {
      key: micros,
      operate,
      text: () => (days === 0n ? clock() : `${days} day${days * days === 1n ? "" : "s"}, ${clock()}`),
    },
  );
}

/** An ISO date or time; undefined for any other text. */
export function parseMoment(text: string, kind?: "date" | "naive"): HostObject | undefined {
  const match = /^(\d{4})-(\d\d)-(\d\d)(?:[ T](\d\d):(\d\d)(?::(\d\d)(?:\.(\d+))?)?)?(Z|[-+]\d\d(?::?\d\d)?)?$/.exec(
    text,
  );
  if (!match) return undefined;
  const [fraction = "", zone] = match.slice(7);
  const local = fromFields([
    ...match.slice(1, 7).map((field) => Number(field ?? 0)),
    Number(fraction.padEnd(6, "0").slice(0, 6)),
  ]);
  return moment(local - offsetIn(zone ?? ""), zone ? "aware" : (kind ?? (match[4] ? "naive" : "date")));
}

function strptime(text: string, format: string): HostObject {
  const patterns: Record<string, string> = { Y: "\\d{4}", f: "\\d{1,6}", b: "[a-z]{3}", B: "[a-z]+", z: "Z|\\+00:?00" };
  const source = format.replace(/%(.)|[^\w\s]/g, (whole, code) =>
    code ? `(?<${code}>${patterns[code] ?? "\\d\\d?"})` : `\\${whole}`,
  );
  const groups =
    /^(?:[^%]|%[YymdHMSfbBz])*$/.test(format) && new Set(format.match(/%./g)).size === format.match(/%./g)?.length
      ? new RegExp(`^${source}$`, "i").exec(text)?.groups
      : undefined;
  if (!groups)
    throw new TemplateFault(`Cannot read "${text}" with the format "${format}".`, "Correct the text or the format.");
  const { Y, y, m, d = 1, H = 0, M = 0, S = 0, f = "", b, B, z } = groups;
  const named = (b ?? B)?.toLowerCase();
  const month = named ? months.findIndex((name) => name.toLowerCase().startsWith(named)) + 1 : (m ?? 1);
  const year = Y ?? (y ? Number(y) + (Number(y) < 69 ? 2000 : 1900) : 1900);
  return moment(fromFields([year, month, d, H, M, S, f.padEnd(6, "0")].map(Number)), z ? "aware" : "naive");
}

const units = {
  days: day,
  seconds: second,
  microseconds: 1n,
  milliseconds: 1000n,
  minutes: 60n * second,
  hours: 3600n * second,
  weeks: 7n * day,
};

/** `now` is in microseconds. It is fixed so that a template gives the same text each time it is replayed. */
export function datetimeModule(now: bigint): HostObject {
  const construct = (kind: MomentKind): Callable =>
    fn([...fieldNames, "tzinfo"], (...args) => {
      const wall = fromFields(args.slice(0, 7).map((field) => numberArgument(field, 0)));
      return kind === "date" ? moment(wall, kind) : onWall(wall, args[7]);
    });
  const fromIso = (kind: "date" | "naive"): Callable =>
    fn(["text"], (text) => parseMoment(str(text), kind) ?? strptime(str(text), "%Y%m%d"));
  const format = fn(["value", "format"], (value, pattern) => strftime(microsOf(value), str(pattern)));
  const datetime = {
    now: fn(["tz"], (zone) => inZone(now, zone)),
    utcnow: () => moment(now, "naive"),
    today: () => moment(now, "naive"),
    fromisoformat: fromIso("naive"),
    fromtimestamp: fn(["timestamp", "tz"], (seconds, zone) =>
      inZone(BigInt(Math.round(numberArgument(seconds) * 1e6)), zone),
    ),
    strptime: fn(["text", "format"], (text, pattern) => strptime(str(text), str(pattern))),
    strftime: format,
    combine,
    ...limitsOf("naive"),
  };
  const lengths = Object.values(units);
  return hostObject("module", {
    datetime: hostObject("class", datetime, { call: construct("naive") }),
    date: hostObject(
      "class",
      { today: () => moment(now, "date"), fromisoformat: fromIso("date"), strftime: format, ...limitsOf("date") },
      { call: construct("date") },
    ),
    time: hostObject(
      "class",
      { min: timeOfDay(0n), max: timeOfDay(-1n), fromisoformat: fn(["text"], timeFromIso) },
      { call: newTime([0, 0, 0, 0], null) },
    ),
    timedelta: fn(Object.keys(units), (...counts) =>
      duration(
        lengths.reduce(
          (total, length, at) => total + BigInt(Math.round(numberArgument(counts[at], 0) * Number(length))),
          0n,
        ),
      ),
    ),
    timezone: hostObject("class", { utc }),
  });
}
