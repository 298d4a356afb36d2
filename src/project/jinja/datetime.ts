/** Python's `datetime` module. */
import { attributeOf } from "./access.js";
import {
  dateOf,
  day,
  dayOfYear,
  fieldNames,
  fieldsOf,
  floorDivide,
  fractionOf,
  fromFields,
  fromIsoWeek,
  isoCalendar,
  type Offset,
  offsetIn,
  offsetText,
  second,
  strftime,
  strptime,
} from "./calendar.js";
import {
  type Behaviour,
  type Callable,
  equal,
  fn,
  HostObject,
  hostObject,
  numberArgument,
  numeric,
  own,
  repr,
  str,
  TemplateFault,
  truthy,
  tuple,
  type Value,
} from "./values.js";
import { firstOffset, offsetAt, offsetOnClock, summerTime, Zone, type ZoneId } from "./zone.js";

/** A zone as it is at one time. As with pytz, arithmetic keeps it. */
interface Zoned {
  readonly zone: Zone;
  readonly offset: Offset;
}

/** "aware" is a datetime that knows it is in UTC. */
type MomentKind = "date" | "naive" | "aware" | Zoned;

export function zoneOf(id: ZoneId): Zone {
  const onClock = (value: Value | undefined, isSummer?: Value): Offset =>
    offsetOnClock(id, microsOf(value), truthy(isSummer));
  const members: Readonly<Record<string, Value>> = {
    zone: typeof id === "string" ? id : null,
    localize: fn(["dt", "is_dst"], (value, isSummer) => {
      const offset = onClock(value, isSummer);
      return moment(microsOf(value) - offset.micros, { zone, offset });
    }),
    normalize: fn(["dt"], (value) => inZone(microsOf(value), zone)),
    utcoffset: fn(["dt"], (value) => duration(onClock(value).micros)),
    tzname: fn(["dt"], (value) => onClock(value).label),
  };
  const zone: Zone = new Zone(id, (name) => own(members, name));
  return zone;
}

export const utc = zoneOf("UTC");

const atOffset = (wall: bigint, offset: bigint | undefined): HostObject =>
  offset === undefined ? moment(wall, "naive") : inZone(wall - offset, offset === 0n ? utc : zoneOf(offset));

/** A tuple whose items also have names. */
function record(type: string, fields: Readonly<Record<string, number>>): HostObject {
  const items = tuple(Object.values(fields).map(BigInt));
  const named = Object.fromEntries(Object.keys(fields).map((name, at) => [name, items[at] ?? null]));
  return hostObject(type, named, {
    items: () => items,
    text: () => repr(items),
    equals: (other) => equal(items, other),
  });
}

/** The arguments of a constructor, less the zeros at their end. */
const shownFields = (fields: readonly number[], least: number): string =>
  fields.slice(0, Math.max(least, fields.findLastIndex(Boolean) + 1)).join(", ");

const timeSpecs = { hours: 2, minutes: 5, seconds: 8, milliseconds: 12, microseconds: 15 };

function microsOf(value: Value | undefined): bigint {
  if (value instanceof HostObject && typeof value.behaviour.key === "bigint") return value.behaviour.key;
  throw new TemplateFault(
    `Expected a date or a time, not "${str(value)}".`,
    "Read text with modules.datetime.datetime.strptime().",
  );
}

const isA = (value: Value, type: string): boolean => value instanceof HostObject && value.behaviour.type === type;

const inZone = (instant: bigint, zone: Value | undefined): HostObject =>
  moment(instant, zone instanceof Zone ? { zone, offset: offsetAt(zone.id, instant) } : "naive");

/** The time that a clock in the zone shows as `wall`. */
function onWall(wall: bigint, zone: Value | undefined): HostObject {
  if (!(zone instanceof Zone)) return moment(wall, "naive");
  const offset = firstOffset(zone.id);
  return moment(wall - offset.micros, { zone, offset });
}

/** A date or a datetime, from microseconds since 1970. */
export function moment(given: bigint, kind: MomentKind): HostObject {
  const micros = kind === "date" ? floorDivide(given, day) * day : given;
  const type = kind === "date" ? "date" : "datetime";
  const zoned =
    kind === "aware" ? { zone: utc, offset: offsetAt("UTC", 0n) } : typeof kind === "object" ? kind : undefined;
  const { zone = null, offset } = zoned ?? {};
  const wall = micros + (offset?.micros ?? 0n);
  function iso(separator: string, spec = "auto"): string {
    if (kind === "date") return strftime(wall, "%F");
    const clock = strftime(wall, "%T.%f").slice(0, own(timeSpecs, spec) ?? (fractionOf(wall) ? 15 : 8));
    return strftime(wall, "%F") + separator + clock + (offset ? offsetText(offset, ":") : "");
  }
  const methods = (): Record<string, Callable> => ({
    strftime: fn(["format"], (format) => strftime(wall, str(format), offset)),
    isoformat: fn(["sep", "timespec"], (separator = "T", spec = "auto") => iso(str(separator), str(spec))),
    ctime: () => strftime(wall, "%c"),
    utcoffset: () => (offset ? duration(offset.micros) : null),
    tzname: () => offset?.label ?? null,
    dst: () => (zoned ? duration(summerTime(zoned.zone.id, micros, zoned.offset)) : null),
    timetuple() {
      const [tm_year = 0, tm_mon = 0, tm_mday = 0, tm_hour = 0, tm_min = 0, tm_sec = 0] = fieldsOf(wall);
      const days = { tm_wday: isoCalendar(dateOf(wall))[2] - 1, tm_yday: dayOfYear(dateOf(wall)), tm_isdst: -1 };
      return record("struct_time", { tm_year, tm_mon, tm_mday, tm_hour, tm_min, tm_sec, ...days });
    },
    date: () => moment(wall, "date"),
    time: () => timeOfDay(wall),
    timetz: () => timeOfDay(wall, zone),
    weekday: () => BigInt(isoCalendar(dateOf(wall))[2] - 1),
    isoweekday: () => BigInt(isoCalendar(dateOf(wall))[2]),
    isocalendar() {
      const [year, week, weekday] = isoCalendar(dateOf(wall));
      return record("IsoCalendarDate", { year, week, weekday });
    },
    toordinal: () => floorDivide(wall, day) + 719_163n,
    timestamp: () => Number(micros) / 1e6,
    astimezone: fn(["tz"], (other) => inZone(micros, other ?? utc)),
    replace: fn([...fieldNames, "tzinfo"], (...args) => {
      const changed = fromFields(fieldsOf(wall).map((field, at) => numberArgument(args[at], field)));
      return args[7] === undefined ? moment(changed - wall + micros, kind) : onWall(changed, args[7]);
    }),
  });
  const operate: Behaviour["operate"] = (operator, other, flipped) => {
    if (isA(other, "timedelta") && operator === "+") return moment(micros + microsOf(other), kind);
    if (operator !== "-" || flipped) return undefined;
    // A date moves by the whole days alone.
    if (isA(other, "timedelta"))
      return moment(micros - (kind === "date" ? floorDivide(microsOf(other), day) * day : microsOf(other)), kind);
    return isA(other, type) ? duration(micros - microsOf(other)) : undefined;
  };
  const attribute = (name: string): Value | undefined => {
    if (name === "tzinfo") return zone;
    const at = fieldNames.slice(0, kind === "date" ? 3 : undefined).indexOf(name);
    return at < 0 ? own(methods(), name) : BigInt(fieldsOf(wall)[at] ?? 0);
  };
  const format = (pattern: string): string => strftime(wall, pattern, offset);
  const shown = (): string =>
    `datetime.${type}(${shownFields(fieldsOf(wall), kind === "date" ? 3 : 5)}${zone ? `, tzinfo=${repr(zone)}` : ""})`;
  return new HostObject({ type, key: micros, text: () => iso(" "), repr: shown, format, attribute, operate });
}

const timeNames = [...fieldNames.slice(3), "tzinfo"];

/** What a clock shows at `wall`, on no day. */
function timeOfDay(wall: bigint, zone: Value = null): HostObject {
  const micros = wall - floorDivide(wall, day) * day;
  // Only UTC has one offset on every day.
  const offset = zone === utc ? offsetAt("UTC", 0n) : undefined;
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
  return hostObject("time", attributes, {
    key: micros,
    text,
    format,
    repr: () => `datetime.time(${shownFields(fields, 2)})`,
  });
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

function betweenDurations(operator: string, a: bigint, b: bigint): Value | undefined {
  if (operator === "+" || operator === "-") return duration(operator === "+" ? a + b : a - b);
  if (b === 0n) return undefined;
  if (operator === "/") return Number(a) / Number(b);
  return operator === "//" ? floorDivide(a, b) : operator === "%" ? duration(a - floorDivide(a, b) * b) : undefined;
}

export function duration(micros: bigint): HostObject {
  const days = floorDivide(micros, day);
  const rest = micros - days * day;
  const clock = (): string => strftime(rest, `%-H:%M:%S${fractionOf(rest) ? ".%f" : ""}`);
  const operate: Behaviour["operate"] = (operator, other, flipped) => {
    if (operator === "*" && numeric(other) !== undefined)
      return duration(BigInt(Math.round(Number(micros) * numberArgument(other))));
    if (operator === "-" && flipped && other === 0n) return duration(-micros);
    if (flipped) return undefined;
    if (isA(other, "timedelta")) return betweenDurations(operator, micros, microsOf(other));
    if (!numeric(other)) return undefined;
    if (operator === "/") return duration(BigInt(Math.round(Number(micros) / numberArgument(other))));
    return operator === "//" && typeof other === "bigint" ? duration(floorDivide(micros, other)) : undefined;
  };
  const parts = { days, seconds: rest / second, microseconds: rest % second };
  const shown = Object.entries(parts).flatMap(([name, count]) => (count ? `${name}=${count}` : []));
  return hostObject(
    "timedelta",
    { ...parts, total_seconds: () => Number(micros) / 1e6 },
    {
      key: micros,
      isTrue: micros !== 0n,
      repr: () => `datetime.timedelta(${shown.join(", ") || 0})`,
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
  return zone ? atOffset(local, offsetIn(zone)) : moment(local, kind ?? (match[4] ? "naive" : "date"));
}

/** Python also reads the forms without dashes and colons, and an hour alone. */
function fromIsoText(text: string, kind: "date" | "naive"): HostObject {
  const spelled = text
    .replace(/^(\d{4})(\d\d)(\d\d)/, "$1-$2-$3")
    .replace(
      /^(.{10}).(\d\d):?(\d\d)?:?(\d\d)?/,
      (_, date, hour, minute = "00", seconds = "00") => `${date}T${hour}:${minute}:${seconds}`,
    );
  const found = parseMoment(spelled, kind);
  if (found) return found;
  throw new TemplateFault(`Cannot read "${text}" as an ISO date.`, "Write it as 2026-03-01, or use strptime.");
}

/** `datetime.isoformat(x)` is `x.isoformat()`. */
const unbound = (names: string): Record<string, Callable> =>
  Object.fromEntries(
    names.split(" ").map((name): [string, Callable] => [
      name,
      ([self = null, ...args], keywords) => {
        const method = attributeOf(self, name);
        if (typeof method === "function") return method(args, keywords);
        throw new TemplateFault(`${name} takes a date or a time, not "${str(self)}".`, "Read text with strptime().");
      },
    ]),
  );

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
  const fromSeconds = (seconds: Value | undefined): bigint => BigInt(Math.round(numberArgument(seconds) * 1e6));
  const shared = (kind: "date" | "naive"): Record<string, Value> => ({
    ...unbound("strftime isoformat weekday isoweekday isocalendar toordinal replace date time timestamp astimezone"),
    ...limitsOf(kind),
    resolution: duration(kind === "date" ? day : 1n),
    today: () => moment(now, kind),
    fromisoformat: fn(["text"], (text) => fromIsoText(str(text), kind)),
    fromordinal: fn(["ordinal"], (count) => moment(BigInt(numberArgument(count) - 719_163) * day, kind)),
    fromisocalendar: fn(["year", "week", "day"], (year, week, weekday) =>
      moment(fromIsoWeek(numberArgument(year), numberArgument(week), numberArgument(weekday)), kind),
    ),
    fromtimestamp: fn(["timestamp", "tz"], (seconds, zone) =>
      zone ? inZone(fromSeconds(seconds), zone) : moment(fromSeconds(seconds), kind),
    ),
  });
  const datetime = {
    ...shared("naive"),
    now: fn(["tz"], (zone) => inZone(now, zone)),
    utcnow: () => moment(now, "naive"),
    utcfromtimestamp: fn(["timestamp"], (seconds) => moment(fromSeconds(seconds), "naive")),
    strptime: fn(["text", "format"], (text, pattern) => {
      const { wall, offset } = strptime(str(text), str(pattern));
      return atOffset(wall, offset);
    }),
    combine,
  };
  const timedelta = fn(Object.keys(units), (...counts) =>
    duration(
      Object.values(units).reduce(
        (total, length, at) => total + BigInt(Math.round(numberArgument(counts[at], 0) * Number(length))),
        0n,
      ),
    ),
  );
  const longest = 999_999_999n * day;
  return hostObject("module", {
    datetime: hostObject("class", datetime, { call: construct("naive") }),
    date: hostObject("class", shared("date"), { call: construct("date") }),
    time: hostObject(
      "class",
      { min: timeOfDay(0n), max: timeOfDay(-1n), fromisoformat: fn(["text"], timeFromIso) },
      { call: newTime([0, 0, 0, 0], null) },
    ),
    timedelta: hostObject(
      "class",
      { min: duration(-longest), max: duration(longest + day - 1n), resolution: duration(1n) },
      { call: timedelta },
    ),
    timezone: hostObject("class", { utc }),
  });
}
