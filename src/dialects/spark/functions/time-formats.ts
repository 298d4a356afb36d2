/** `strftime` and `strptime`. Spark's patterns are stricter about widths, so text is read by a regular expression. */
import { SECOND_MICROS } from "../../../core/interval.js";
import type { Expr } from "../../../core/ir/nodes.js";
import { types } from "../../../core/types.js";
import { groupNumber, offsetMicros, tryDate } from "../casts/from-text.js";
import { checked, type Mode } from "../casts/numbers.js";
import {
  all,
  array,
  as,
  big,
  coalesce,
  concat,
  given,
  int,
  is,
  lift,
  matches,
  minus,
  plus,
  quotient,
  remainder,
  share,
  str,
  times,
  unable,
  when,
} from "../native.js";
import { constantText, itemsOrSelf, type Rule, refuse } from "../rule.js";
import { addMicros, addUnits } from "../values/intervals.js";
import { literalPattern } from "../values/regex.js";
import { withGroups } from "../values/strings.js";
import { asTimestamp, clockMicros, fractionMicros } from "../values/times.js";
import { isoYear, moment } from "./date-parts.js";

const shorthands: Readonly<Record<string, string>> = {
  "%c": "%Y-%m-%d %H:%M:%S",
  "%x": "%Y-%m-%d",
  "%X": "%H:%M:%S",
  "%T": "%H:%M:%S",
  "%h": "%b",
};

/** Specifiers, and the single characters between them. */
const piecesOf = (format: string): string[] =>
  (format.match(/%-?.|./gsu) ?? []).flatMap((piece) => (shorthands[piece] ? piecesOf(shorthands[piece]) : [piece]));

const isSpecifier = (piece: string): boolean => piece.startsWith("%") && piece !== "%%";
const plainText = (piece: string): string => (piece === "%%" ? "%" : piece);

const javaPatterns: Readonly<Record<string, string>> = {
  "%a": "EEE",
  "%A": "EEEE",
  "%b": "MMM",
  "%B": "MMMM",
  "%d": "dd",
  "%-d": "d",
  "%m": "MM",
  "%-m": "M",
  "%y": "yy",
  "%Y": "yyyy",
  "%H": "HH",
  "%-H": "H",
  "%I": "hh",
  "%-I": "h",
  "%p": "a",
  "%M": "mm",
  "%-M": "m",
  "%S": "ss",
  "%-S": "s",
  "%f": "SSSSSS",
  "%g": "SSS",
  "%j": "DDD",
  "%-j": "D",
};

const padded = (value: Expr, width: number): Expr => str("format_string", `%0${width}d`, value);
const weekNumber = (time: Expr, daysIntoWeek: Expr): Expr =>
  padded(quotient(minus(plus(int("dayofyear", time), 6), daysIntoWeek), 7), 2);
const daysFromSunday = (time: Expr): Expr => minus(int("dayofweek", time), 1);

const computed: Readonly<Record<string, (time: Expr) => Expr>> = {
  "%w": (time) => padded(daysFromSunday(time), 1),
  "%u": (time) => padded(plus(int("weekday", time), 1), 1),
  "%-y": (time) => padded(remainder(int("year", time), 100), 1),
  "%U": (time) => weekNumber(time, daysFromSunday(time)),
  "%W": (time) => weekNumber(time, int("weekday", time)),
  "%V": (time) => padded(int("weekofyear", time), 2),
  "%G": (time) => padded(isoYear(time), 4),
  "%n": (time) => concat(str("date_format", time, "SSSSSS"), "000"),
  "%z": () => lift("+00"),
  "%Z": (time) => lift(time.type.kind === "TIMESTAMPTZ" ? "UTC" : ""),
};

export const strftime: Rule = (_, first, second) => {
  const [value, format] = second.type.kind === "VARCHAR" ? [first, second] : [second, first];
  // Neighbours share one pattern while punctuation keeps their letters apart.
  const runs: { pattern: string; piece: string }[] = [];
  for (const piece of piecesOf(constantText(format, "a format"))) {
    const pattern = javaPatterns[piece] ?? (/^[-/:., ]$/.test(piece) ? piece : "");
    const last = runs.at(-1);
    if (pattern && last?.pattern && !(isSpecifier(piece) && last.pattern.endsWith(pattern.charAt(0))))
      last.pattern += pattern;
    else runs.push({ pattern: isSpecifier(piece) ? pattern : "", piece });
  }
  return share([moment(value)], (time) => {
    const parts = runs.map(({ pattern, piece }) => {
      if (pattern) return str("date_format", time, pattern);
      return isSpecifier(piece) ? (computed[piece] ?? refuse(`the format ${piece}`))(time) : plainText(piece);
    });
    return runs.some(({ pattern }) => pattern) ? concat(...parts) : given([time], concat(...parts));
  });
};

const monthNames = "january february march april may june july august september october november december".split(" ");
const dayNames = "sunday monday tuesday wednesday thursday friday saturday".split(" ");
const short = (names: readonly string[]): string[] => names.map((name) => name.slice(0, 3));
const oneOf = (names: readonly string[]): string => `(?i:${names.join("|")})`;
const upTo = (width: number): string => `\\d{1,${width}}+`;

const readers: Readonly<Record<string, string>> = {
  ...Object.fromEntries([..."ymdHIMS"].map((letter) => [letter, upTo(2)])),
  Y: upTo(4),
  j: upTo(3),
  g: upTo(3),
  f: upTo(6),
  p: oneOf(["am", "pm"]),
  b: oneOf(short(monthNames)),
  B: oneOf(monthNames),
  a: oneOf(short(dayNames)),
  A: oneOf(dayNames),
  z: "[-+]\\d\\d(?::?\\d\\d){0,2}",
};

function assemble(read: (letter: string) => Expr | undefined): Expr {
  const number = (letter: string): Expr | undefined => {
    const digits = read(letter);
    return digits && groupNumber(digits);
  };
  const [shortYear, halfDayHour, dayOfYear] = [number("y"), number("I"), number("j")];
  const [monthName, halfOfDay, fraction, offset] = [
    read("b") ?? read("B"),
    read("p"),
    read("f") ?? read("g"),
    read("z"),
  ];
  const year = number("Y") ?? (shortYear ? plus(shortYear, when(is(shortYear, "<", 69), 2000, 1900)) : lift(1900));
  const named =
    monthName &&
    as(int("array_position", array(...short(monthNames)), str("lower", str("left", monthName, 3))), types.BIGINT);
  const day = tryDate(year, named ? as(named, types.INTEGER) : (number("m") ?? lift(1)), number("d") ?? lift(1));
  const [hour, minute, second] = [
    halfDayHour ?? number("H") ?? lift(0),
    number("M") ?? lift(0),
    number("S") ?? lift(0),
  ];
  const fullHour = halfOfDay ? plus(remainder(hour, 12), when(is(str("lower", halfOfDay), "=", "pm"), 12, 0)) : hour;
  const micros = clockMicros(
    fullHour,
    minute,
    plus(times(second, big(SECOND_MICROS)), fraction ? fractionMicros(fraction) : 0),
  );
  const isValid = all(
    is(hour, "<=", halfOfDay || halfDayHour ? 12 : 23),
    is(minute, "<", 60),
    is(second, "<", 60),
    ...[halfDayHour, dayOfYear].flatMap((count) => (count ? [is(count, ">", 0), is(count, "<=", 366)] : [])),
  );
  return when(
    isValid,
    addMicros(
      dayOfYear ? addUnits("DAY", minus(dayOfYear, 1), day) : day,
      offset ? minus(micros, offsetMicros(offset)) : micros,
    ),
  );
}

function readWith(text: Expr, format: string): Expr {
  const pieces = piecesOf(format.replace(/\s+/g, " "));
  const letters = pieces.filter(isSpecifier).map((piece) => piece.slice(-1));
  if (
    new Set(letters).size < letters.length ||
    (letters.includes("j") && letters.some((letter) => "mdbB".includes(letter)))
  ) {
    refuse(`the format '${format}', which gives a part twice`);
  }
  const pattern = pieces.map((piece) => {
    if (isSpecifier(piece)) return `(${readers[piece.slice(-1)] ?? refuse(`reading the format ${piece}`)})`;
    return piece === " " ? "\\s++" : literalPattern(plainText(piece));
  });
  return withGroups(text, `\\s*+${pattern.join("")}\\s*`, letters.length, (group) =>
    when(
      is(group(0), "<>", ""),
      assemble((letter) => (letters.includes(letter) ? group(letters.indexOf(letter) + 1) : undefined)),
    ),
  );
}

export const strptime =
  (mode: Mode): Rule =>
  ({ type }, source, formats) =>
    checked(source, type, mode, (text) =>
      when(
        matches(text, "(?i)\\A\\s*(?:epoch|-?infinity)\\s*\\z"),
        unable(asTimestamp(lift("1970-01-01")), "read the time ", text),
        coalesce(...itemsOrSelf(formats).map((format) => readWith(text, constantText(format, "a format")))),
      ),
    );
