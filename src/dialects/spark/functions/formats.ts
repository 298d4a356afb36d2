/** Formatting and parsing by a template. */
import { decimal } from "../../../core/held-types.js";
import { not } from "../../../core/ir/build.js";
import type { Expr } from "../../../core/ir/nodes.js";
import { isInteger, isNumeric, types } from "../../../core/types.js";
import { toDouble, toLong } from "../casts/convert.js";
import { toText } from "../casts/to-text.js";
import {
  type Arg,
  alike,
  as,
  big,
  choose,
  concat,
  dbl,
  given,
  is,
  lift,
  matches,
  minus,
  plus,
  quotient,
  real,
  remainder,
  share,
  str,
  times,
  unable,
  when,
} from "../native.js";
import { type Area, constantText, type Rule, refuse } from "../rule.js";
import { bitsOf } from "../types.js";
import { isFiniteFloat } from "../values/floats.js";
import { lengthOf } from "../values/strings.js";
import { strftime, strptime } from "./time-formats.js";

/** How one value is laid out, as `printf` and `format` both say it. */
interface Layout {
  readonly written: string;
  readonly fill: string;
  /** `<`, `>`, `^`, or `0` for zeros after the sign. */
  readonly align: string;
  readonly sign: string;
  readonly width: number;
  readonly grouped: boolean;
  readonly precision: number | undefined;
  readonly kind: string;
}

const EXACT_DIGITS = 15;

/** Unlike Java's formatter, format_number rounds the exact binary value, as C does, but only to so many digits. */
const fixedPoint = (value: Expr, places: number): Expr =>
  share([places === 0 ? dbl("rint", value) : value], (x) => {
    const fixed = (number: Expr): Expr => str("format_number", number, places);
    const fraction = as(fixed(remainder(x, 1)), decimal(places + 1, places));
    return choose(
      [
        [not(isFiniteFloat(x)), toText(x)],
        [is(dbl("abs", x), "<", real(10 ** (EXACT_DIGITS - places))), fixed(x)],
        [is(dbl("abs", x), "<", real(2 ** 63)), fixed(plus(as(x, types.BIGINT), fraction))],
      ],
      given([x], unable("0", "write every digit of ", toText(x))),
    );
  });

function digitsOf(value: Expr, { written, grouped, precision, kind }: Layout): Expr {
  const { type } = value;
  const isPlain = !grouped && precision === undefined;
  if (isInteger(type) && precision === undefined && ["", "d", "i"].includes(kind)) {
    return grouped ? str("regexp_replace", toText(value), "(?<=\\d)(?=(?:\\d{3})+$)", ",") : toText(value);
  }
  if (isInteger(type) && bitsOf(type) <= 64 && type.kind !== "UBIGINT" && isPlain && /^%.*x$/i.test(written))
    return str("format_string", `%${kind}`, toLong(value));
  if (isNumeric(type) && !isInteger(type)) {
    if (kind === "" && isPlain) return toText(toDouble(value));
    if (kind === "f" && (precision ?? 0) <= EXACT_DIGITS)
      return str("replace", fixedPoint(toDouble(value), precision ?? 6), ",", grouped ? "," : "");
  }
  if (!isNumeric(type) && !grouped && (kind === "" || kind === "s")) {
    return precision === undefined ? toText(value) : str("left", toText(value), precision);
  }
  return refuse(`the format ${written} on ${type.kind}`, "Use d for integers, f for other numbers and s for text.");
}

function laidOut(value: Expr, layout: Layout): Expr {
  const { fill, align, sign, width } = layout;
  const digits = digitsOf(value, layout);
  const signed = sign === "" ? digits : str("regexp_replace", digits, "\\A(?!-)", sign);
  if (width === 0) return signed;
  return share([signed], (text) => {
    const gap = minus(width, lengthOf(text));
    const filler = (count: Expr): Expr => str("repeat", align === "0" ? "0" : fill, as(count, types.INTEGER));
    if (align === "0") {
      const [before, after] = [
        str("regexp_extract", text, "\\A[-+ ]?", 0),
        str("regexp_replace", text, "\\A[-+ ]", ""),
      ];
      return when(matches(text, "inf|nan"), concat(text, filler(gap)), concat(before, filler(gap), after));
    }
    if (align === "^") return concat(filler(quotient(gap, 2)), text, filler(minus(gap, quotient(gap, 2))));
    return (align || (isNumeric(value.type) ? ">" : "<")) === "<"
      ? concat(text, filler(gap))
      : concat(filler(gap), text);
  });
}

type Groups = Readonly<Record<string, string | undefined>>;

/** `syntax` matches a piece of plain text, an escaped character or a placeholder. `first` is the lowest index. */
const templated =
  (syntax: RegExp, first: number, alignOf: (groups: Groups) => string): Rule =>
  ({ args: [template = lift(""), ...values] }) => {
    const format = constantText(template, "a format");
    const pieces = [...format.matchAll(syntax)];
    if (pieces.map(([written]) => written).join("") !== format) refuse(`the format '${format}'`);
    let next = 0;
    return share(values, (...shared) => {
      const parts = pieces.map(({ 0: written, groups = {} }): Arg => {
        const { plain, doubled, index, fill = " ", flags = "", width, precision, kind = "" } = groups;
        if (plain || doubled) return plain ?? written.charAt(0);
        const value =
          shared[index ? Number(index) - first : next++] ?? refuse(`the format '${format}', which lacks a value`);
        const sign = flags.includes("+") ? "+" : flags.includes(" ") ? " " : "";
        const grouped = `${flags}${groups.comma}`.includes(",");
        return laidOut(value, {
          written,
          fill,
          align: alignOf(groups),
          sign,
          width: Number(width ?? 0),
          grouped,
          precision: precision ? Number(precision) : undefined,
          kind,
        });
      });
      return given(shared, concat(...parts));
    });
  };

/** With one decimal place, rounded down. */
const byteSize =
  (base: number, units: readonly string[]): Rule =>
  (_, count) =>
    share([toLong(count)], (n) => {
      const size = alike("abs", as(n, decimal(20, 0)));
      const inUnit = (unit: string, power: number): readonly [Expr, Expr] => {
        const length = big(BigInt(base) ** BigInt(power));
        const tenths = quotient(times(quotient(size, quotient(length, base)), 10), base);
        return [
          is(size, ">=", length),
          str("format_string", `%d.%d ${unit}`, quotient(tenths, 10), remainder(tenths, 10)),
        ];
      };
      const few = concat(as(size, types.VARCHAR), when(is(size, "=", 1), " byte", " bytes"));
      return concat(when(is(n, "<", 0), "-", ""), choose(units.map((unit, i) => inUnit(unit, i + 1)).reverse(), few));
    });

export const formats: Area = {
  title: "Formatting and parsing",
  rules: {
    strftime,
    strptime: strptime("strict"),
    try_strptime: strptime("try"),
    "format_bytes formatreadablesize": byteSize(1024, ["KiB", "MiB", "GiB", "TiB", "PiB"]),
    formatreadabledecimalsize: byteSize(1000, ["kB", "MB", "GB", "TB", "PB"]),
    printf: templated(
      /(?<plain>[^%]+)|(?<doubled>%%)|%(?:(?<index>\d+)\$)?(?<flags>[-+ 0,]*)(?<width>\d+)?(?:\.(?<precision>\d+))?l*(?<kind>[a-zX])/gy,
      1,
      ({ flags = "", kind }) => (flags.includes("-") ? "<" : flags.includes("0") && kind !== "s" ? "0" : ">"),
    ),
    format: templated(
      /(?<plain>[^{}]+)|(?<doubled>\{\{|\}\})|\{(?<index>\d*)(?::(?:(?<fill>[^{}])?(?<align>[<>^]))?(?<flags>[+ ]?0?)(?<width>\d+)?(?<comma>,)?(?:\.(?<precision>\d+))?(?<kind>[a-z])?)?\}/gy,
      0,
      ({ align = "", flags = "" }) => (flags.includes("0") ? "0" : align),
    ),
  },
  limits: [
    "A format must be a constant.",
    "`printf` and `format` lay out integers with `d` (`printf` also with `x`), other numbers with `f` to at most 15 places, and the rest with `s`.",
    "`strptime` reads no week numbers, weekday numbers, nanoseconds or zone names.",
  ],
};
