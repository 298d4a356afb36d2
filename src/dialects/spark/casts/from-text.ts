import { DAY_MICROS, SECOND_MICROS } from "../../../core/interval.js";
import type { Expr } from "../../../core/ir/nodes.js";
import { type SqlType, types } from "../../../core/types.js";
import {
  all,
  any,
  as,
  big,
  bool,
  choose,
  coalesce,
  concat,
  given,
  is,
  lift,
  matches,
  minus,
  none,
  notNull,
  plus,
  share,
  spark,
  str,
  textValue,
  times,
  unable,
  when,
} from "../native.js";
import { refuse } from "../rule.js";
import { addMicros } from "../values/intervals.js";
import { percentDecoded, withGroups } from "../values/strings.js";
import { clockMicros, fractionMicros, fromLocalTime, microsOfDay, timeOfMicros } from "../values/times.js";
import { checked, type Mode } from "./numbers.js";

type Group = (n: number) => Expr;

export const groupNumber = (digits: Expr): Expr => as(concat("0", digits), types.INTEGER);

/** NULL for a day that does not exist. */
export const tryDate = (year: Expr, month: Expr, day: Expr): Expr =>
  spark("try_make_timestamp_ntz", types.TIMESTAMP, year, month, day, 0, 0, 0);

/** The microseconds east of UTC that `+02`, `-0330` or `+05:30` stand for. Empty is UTC. */
export const offsetMicros = (offset: Expr): Expr => {
  const digits = str("replace", offset, ":", "");
  const part = (start: number): Expr => groupNumber(str("substr", digits, start, 2));
  const distance = clockMicros(part(2), part(4), times(part(6), big(SECOND_MICROS)));
  return times(distance, when(bool("startswith", offset, "-"), -1, 1));
};

const DAY = "(-?\\d{1,6})([-/ \\\\])(\\d\\d?)\\3(\\d\\d?)";
const CLOCK = "(\\d{1,9}):(?:(\\d\\d?)(?::(?:(\\d\\d?)(?:\\.(\\d*))?)?)?)?";
const OFFSET = "[-+]\\d\\d(?::?\\d\\d){0,2}";
const MOMENT = `\\s*${DAY}(?:[ T]\\s*${CLOCK}(?:Z|(${OFFSET})| ([\\w/+:-]+))?\\s*)?`;

/** The clock in the four groups from `first`, up to 24:00:00. */
function clockOf(group: Group, first: number): Expr {
  const [hours = none, minutes = none, seconds = none] = [0, 1, 2].map((n) => groupNumber(group(first + n)));
  const micros = clockMicros(
    hours,
    minutes,
    plus(times(seconds, big(SECOND_MICROS)), fractionMicros(group(first + 3))),
  );
  return share([micros], (total) =>
    when(all(is(minutes, "<", 60), is(seconds, "<", 60), is(total, "<=", DAY_MICROS)), total),
  );
}

/** DuckDB takes no offset after a space. It knows names that Spark does not, so an unknown name cannot give NULL. */
function zoneNamed(name: Expr): Expr {
  const isKnown = all(
    matches(name, "\\A(?:[A-Z]{3}|\\w+/.+)\\z"),
    notNull(spark("try_make_timestamp", types.TIMESTAMPTZ, 2000, 1, 1, 0, 0, 0, name)),
  );
  return choose([
    [is(name, "=", ""), "UTC"],
    [isKnown, name],
    [matches(name, "\\A[^-+]"), unable("UTC", "find the time zone ", name)],
  ]);
}

function readMoment(text: Expr, type: SqlType): Expr {
  const spaced = type.kind === "DATE" ? str("regexp_replace", text, "\\s+\\z", "") : text;
  return withGroups(spaced, MOMENT, 10, (group) => {
    const day = tryDate(as(group(1), types.INTEGER, "try"), groupNumber(group(3)), groupNumber(group(4)));
    const clock = clockOf(group, 5);
    if (type.kind === "DATE") return given([clock], as(day, type));
    const local = addMicros(day, clock);
    if (type.kind !== "TIMESTAMPTZ") return local;
    return addMicros(fromLocalTime(local, zoneNamed(group(10))), minus(big(0), offsetMicros(group(9))));
  });
}

const USUAL_DAY = "\\d{4}-\\d\\d-\\d\\d";
const USUAL_CLOCK = "[ T](?:[01]\\d|2[0-3]):[0-5]\\d:[0-5]\\d(?:\\.\\d{1,6})?";
const SPECIAL = "infinity|\\(bc\\)";

/** To a DATE, a TIMESTAMP or a TIMESTAMPTZ. The usual spelling, which both engines read alike, takes a short way. */
export function textToMoment(source: Expr, type: SqlType, mode: Mode): Expr {
  const zone = type.kind === "TIMESTAMPTZ" ? "(?:Z|[-+](?:0\\d|1[0-4])(?::[0-5]\\d)?)?" : "";
  const usual = `${USUAL_DAY}(?:${USUAL_CLOCK}${zone})?`;
  const constant = textValue(source);
  if (constant !== undefined && new RegExp(`^${usual}$`).test(constant)) return as(source, type, mode);
  if (constant !== undefined && new RegExp(SPECIAL, "i").test(constant)) {
    return refuse(`the time '${constant}'`, "Use a far date, such as 9999-12-31.");
  }
  return checked(source, type, mode, (text) =>
    choose(
      [
        [matches(text, `\\A${usual}\\z`), as(text, type, "try")],
        [matches(text, "(?i)\\A\\s*epoch\\s*\\z"), as(lift("1970-01-01"), type)],
        [
          matches(text, `(?i)\\A[-\\s\\d]*(?:${SPECIAL})`),
          unable(as(lift("1970-01-01"), type), "hold the time ", text),
        ],
      ],
      readMoment(text, type),
    ),
  );
}

/** Anything may follow the seconds. */
const readClock = (text: Expr): Expr =>
  withGroups(text, `\\s*${CLOCK}(.*)`, 5, (group) =>
    when(all(is(group(1), "<>", ""), any(is(group(3), "<>", ""), is(group(5), "=", ""))), clockOf(group, 1)),
  );

export const textToTime = (source: Expr, mode: Mode): Expr =>
  /^(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d$/.test(textValue(source) ?? "")
    ? as(source, types.TIME)
    : checked(source, types.TIME, mode, (text) =>
        timeOfMicros(coalesce(readClock(text), microsOfDay(textToMoment(text, types.TIMESTAMP, "try")))),
      );

export const textToBoolean = (source: Expr, mode: Mode): Expr =>
  checked(source, types.BOOLEAN, mode, (text) =>
    choose([
      [matches(text, "(?i)\\A(?:t|true|y|yes|1)\\z"), true],
      [matches(text, "(?i)\\A(?:f|false|n|no|0)\\z"), false],
    ]),
  );

export const textToUuid = (source: Expr, mode: Mode): Expr =>
  checked(source, types.UUID, mode, (text) => {
    const digits = str("lower", str("regexp_replace", text, "[-{}]", ""));
    const isUuid = matches(text, "\\A(?:\\{(?=.*\\}\\z)|(?!.*\\}))-*(?:\\p{XDigit}-*){32}\\}?\\z");
    return when(isUuid, str("regexp_replace", digits, "(.{8})(.{4})(.{4})(.{4})(.+)", "$1-$2-$3-$4-$5"));
  });

export const textToBlob = (source: Expr, mode: Mode): Expr =>
  checked(source, types.BLOB, mode, (text) => {
    const isBlob = matches(text, "\\A(?:[\\x00-\\x7F&&[^\\\\]]|\\\\x\\p{XDigit}{2})*+\\z");
    return when(isBlob, percentDecoded(str("replace", str("replace", text, "%", "%25"), "\\x", "%")));
  });
