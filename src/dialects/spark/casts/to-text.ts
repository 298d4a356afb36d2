/** Each type as DuckDB writes it. */
import { decimal, listOf } from "../../../core/held-types.js";
import type { Expr } from "../../../core/ir/nodes.js";
import { isNested, types } from "../../../core/types.js";
import {
  type Arg,
  all,
  any,
  array,
  as,
  at,
  choose,
  coalesce,
  concat,
  dbl,
  field,
  fieldsOf,
  filter,
  given,
  int,
  is,
  long,
  matches,
  minus,
  quotient,
  remainder,
  share,
  spark,
  str,
  transform,
  when,
} from "../native.js";
import { isFiniteFloat } from "../values/floats.js";
import { storedParts } from "../values/intervals.js";
import { entriesOf } from "../values/keys.js";
import { byteCharacters, joined, mapCharacters, trimmed } from "../values/strings.js";
import { clockText } from "../values/times.js";

const spelled = (value: Expr): Expr => as(value, types.VARCHAR);

/** The fewest digits that read back as the number, like `1.50e+07`. Java before 19 sometimes writes more. */
function shortestDigits(x: Expr): Expr {
  const [fewest, most, leastNormal] = x.type.kind === "FLOAT" ? [5, 8, 2 ** -126] : [14, 16, 2 ** -1022];
  const places = spark("sequence", listOf(types.INTEGER), when(is(dbl("abs", x), "<", leastNormal), 0, fewest), most);
  const candidates = transform(places, (count) =>
    str("format_string", concat("%.", spelled(count), "e"), as(x, types.DOUBLE)),
  );
  return at(
    filter(candidates, (text) => is(as(text, x.type), "=", x)),
    0,
  );
}

/** A finite number. From `low` up to `high` it has no exponent. */
export const finiteText = (x: Expr, low: number, high: number, scientific: (digits: Expr) => Expr): Expr => {
  const magnitude = (text: Expr): Expr => dbl("abs", as(text, types.DOUBLE));
  const fixed = (text: Expr, scale: number): Expr =>
    str("regexp_replace", spelled(as(text, decimal(38, scale))), "(\\.\\d+?)0*$", "$1");
  const general = share([shortestDigits(x)], (text) =>
    choose(
      [
        [any(is(magnitude(text), "<", low), is(magnitude(text), ">=", high)), scientific(text)],
        [is(magnitude(text), "<", 1), fixed(text, 30)],
      ],
      fixed(text, 16),
    ),
  );
  const isPlain = any(is(x, "=", 0), all(is(dbl("abs", x), ">=", 0.001), is(dbl("abs", x), "<", 10_000_000)));
  return when(isPlain, spelled(x), general);
};

const floatText = (value: Expr): Expr =>
  share([value], (x) =>
    when(
      isFiniteFloat(x),
      finiteText(x, 1e-4, 1e16, (text) => str("regexp_replace", text, "\\.?0*e", "e")),
      str("lower", str("replace", spelled(x), "inity", "")),
    ),
  );

/** Spark writes a plus before a year of five digits, and counts the years before 1 from 0 down. */
const momentText = (value: Expr): Expr =>
  share([value], (time) => {
    const marked = str("regexp_replace", spelled(time), "\\A-?\\d+(-\\d\\d-\\d\\d)", "$1 (BC)");
    const early = str("format_string", "%04d%s", minus(1, int("year", time)), marked);
    return when(is(int("year", time), "<", 1), early, trimmed("LEADING", spelled(time), "+"));
  });

function intervalText(interval: Expr): Expr {
  const { months, days, micros } = storedParts(interval);
  const counted = (count: Expr, unit: string): Expr =>
    when(is(count, "<>", 0), concat(spelled(count), when(is(long("abs", count), "=", 1), ` ${unit}`, ` ${unit}s`)));
  const clock = concat(when(is(micros, "<", 0), "-", ""), clockText(long("abs", micros)));
  const showsClock = any(is(micros, "<>", 0), all(is(months, "=", 0), is(days, "=", 0)));
  const parts = [counted(quotient(months, 12), "year"), counted(remainder(months, 12), "month"), counted(days, "day")];
  return given([interval], str("concat_ws", " ", ...parts, when(showsClock, clock)));
}

const blobText = (blob: Expr): Expr =>
  mapCharacters(byteCharacters(blob), (char) =>
    when(matches(char, "[ -~&&[^\\\\'\"]]"), char, str("format_string", "\\x%02X", long("ascii", char))),
  );

/** An item of a nested value is quoted when it could be misread. */
function itemText(item: Expr): Expr {
  if (isNested(item.type) || item.type.kind === "JSON") return coalesce(toText(item), "NULL");
  const quoted = share([toText(item)], (text) =>
    when(
      matches(text, "(?i)\\A(?:\\s|null\\z|\\z)|\\s\\z|[\\\\'\"(),:=\\[\\]{}]"),
      concat("'", str("regexp_replace", text, "['\\\\]", "\\\\$0"), "'"),
      text,
    ),
  );
  return coalesce(quoted, "NULL");
}

export const enclosed = (open: string, items: Expr, separator: string, close: string): Expr =>
  concat(open, joined(items, separator), close);

function structText(value: Expr, names: readonly string[]): Expr {
  const isTuple = names.includes("");
  const label = (name = ""): Arg[] => (isTuple ? [] : [`'${name.replace(/['\\]/g, "\\$&")}': `]);
  const items = array(...fieldsOf(value).map((item, i) => concat(...label(names[i]), itemText(item))));
  return given(
    [value],
    isTuple ? enclosed("(", items, ", ", names.length === 1 ? ",)" : ")") : enclosed("{", items, ", ", "}"),
  );
}

export function toText(value: Expr): Expr {
  const { type } = value;
  switch (type.kind) {
    case "FLOAT":
    case "DOUBLE":
      return floatText(value);
    case "DECIMAL":
      return type.precision > type.scale ? spelled(value) : str("replace", spelled(value), "0.", ".");
    case "DATE":
    case "TIMESTAMP":
    case "TIMESTAMP_S":
    case "TIMESTAMP_MS":
      return momentText(value);
    case "TIMESTAMPTZ":
      return concat(momentText(value), "+00");
    case "INTERVAL":
      return share([value], intervalText);
    case "BLOB":
      return blobText(value);
    case "LIST":
      return enclosed("[", transform(value, itemText), ", ", "]");
    case "MAP": {
      const entries = transform(entriesOf(value), (entry) =>
        concat(itemText(field(entry, 0)), "=", itemText(field(entry, 1))),
      );
      return enclosed("{", entries, ", ", "}");
    }
    case "STRUCT":
      return share([value], (shared) =>
        structText(
          shared,
          type.fields.map(({ name }) => name),
        ),
      );
    default:
      return spelled(value);
  }
}
