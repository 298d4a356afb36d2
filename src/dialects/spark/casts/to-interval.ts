/** Text as an INTERVAL. A constant is read here, and any other text by Spark, in its usual spellings. */
import { decimal } from "../../../core/held-types.js";
import { DAY_MICROS, SECOND_MICROS, unitInterval } from "../../../core/interval.js";
import type { Expr } from "../../../core/ir/nodes.js";
import { types } from "../../../core/types.js";
import { as, big, choose, is, matches, plus, reduce, str, texts, textValue, times, unable, when } from "../native.js";
import { refuse } from "../rule.js";
import { MONTH_DAYS, makeInterval, type Parts } from "../values/intervals.js";
import { withGroups } from "../values/strings.js";
import { clockMicros, fractionMicros } from "../values/times.js";
import { groupNumber } from "./from-text.js";
import { checked, type Mode } from "./numbers.js";

const longUnits: Readonly<Record<string, number>> = { decade: 120, decades: 120, century: 1200, centuries: 1200 };

/** What one count and its unit add. A fraction spills into the next smaller part. */
function partsOfTerm(count: number, name: string): Parts<number> | undefined {
  const { months = longUnits[name], micros = 0 } = unitInterval(name) ?? {};
  if (months === undefined) return undefined;
  if (months > 3) return { months: Math.trunc(count * months), days: 0, micros: 0 };
  if (months > 0)
    return { months: Math.trunc(count * months), days: Math.trunc(((count * months) % 1) * MONTH_DAYS), micros: 0 };
  const total = Math.round(count * micros);
  if (micros < DAY_MICROS) return { months: 0, days: 0, micros: total };
  return { months: 0, days: Math.trunc(total / DAY_MICROS), micros: total % DAY_MICROS };
}

/** Undefined for a spelling whose reading by DuckDB is not certain. */
function readInterval(text: string): Parts<number> | undefined {
  const [, body = "", ago] = /^\s*@?(.*?)(\sago)?\s*$/s.exec(text.toLowerCase()) ?? [];
  const found = [
    ...body.matchAll(/\s*(-?)(?:(\d+):([0-5]?\d)(?::([0-5]?\d(?:\.\d{1,6})?))?$|(\d+(?:\.\d{1,3})?)\s*([a-z]+|$))/gy),
  ];
  if (found.length === 0 || found.map(([all]) => all).join("") !== body) return undefined;
  const total = { months: 0, days: 0, micros: 0 };
  for (const [, sign, hours, minutes, seconds = "0", count, unit] of found) {
    const amount = count === undefined ? Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds) : Number(count);
    const term = partsOfTerm(Boolean(sign) === Boolean(ago) ? amount : -amount, unit || "second");
    if (!term || (unit === "" && found.length > 1)) return undefined;
    for (const name of ["months", "days", "micros"] as const) total[name] += term[name];
  }
  return Object.values(total).every(Number.isSafeInteger) ? total : undefined;
}

const units: Parts<readonly string[]> = {
  months: ["year", "quarter", "month", "mon"],
  days: ["week", "day"],
  micros: ["hour", "minute", "min", "second", "sec", "millisecond", "microsecond"],
};

const termOf = (names: readonly string[], fraction: string): string =>
  `-?\\d+(?:\\.${fraction})?\\s*(?:${names.join("|")})s?\\b`;
const TERMS = `(?:(?:${termOf([...units.months, ...units.days], "0+")}|${termOf(units.micros, "\\d{1,6}")})\\s*)*`;
const SPELLED = `\\s*(?=\\S)${TERMS}(?:(-?)(\\d{1,9}):([0-5]?\\d)(?::([0-5]?\\d)(?:\\.(\\d+))?)?)?`;

function readComputed(text: Expr): Expr {
  const total = (part: keyof Parts): Expr =>
    reduce(texts("regexp_extract_all", text, termOf(units[part], "\\d+"), 0), big(0), (sum, term) => {
      const count = as(str("regexp_extract", term, "[-\\d.]+", 0), decimal(24, 6));
      const lengths = units[part].map(
        (name) => [matches(term, `[^a-z]${name}`), big(partsOfTerm(1, name)?.[part] ?? 0)] as const,
      );
      return plus(sum, as(times(count, as(choose(lengths), decimal(10, 0))), types.BIGINT));
    });
  return withGroups(text, SPELLED, 5, (group) => {
    const seconds = plus(times(groupNumber(group(4)), big(SECOND_MICROS)), fractionMicros(group(5)));
    const clock = times(
      clockMicros(groupNumber(group(2)), groupNumber(group(3)), seconds),
      when(is(group(1), "=", "-"), -1, 1),
    );
    return choose([
      [
        is(group(0), "<>", ""),
        makeInterval({ months: total("months"), days: total("days"), micros: plus(total("micros"), clock) }),
      ],
      [matches(text, "\\d"), unable(makeInterval({}), "read the interval ", text)],
    ]);
  });
}

export function textToInterval(source: Expr, mode: Mode): Expr {
  const text = textValue(source);
  if (text === undefined) return checked(str("lower", source), types.INTERVAL, mode, readComputed);
  return makeInterval(readInterval(text) ?? refuse(`the interval '${text}'`, "Write it like '1 day 2 hours'."));
}
