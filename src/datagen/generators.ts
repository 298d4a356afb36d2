/** Each generator as a DuckDB expression. */
import { present } from "../core/diagnostic.js";
import { quoteText } from "../core/quote.js";
import { didYouMean } from "../core/suggest.js";
import { DAY, formatInstant, type Instant, parseInstant } from "../core/time.js";
import type { Yaml } from "../project/yaml.js";
import { type Generator, mistake, type Scalar } from "./config.js";
import { below, bits, double, normal, type Stream, substream, uniform, weighted } from "./random.js";

export interface Value {
  readonly sql: string;
  /** The same as a TIMESTAMP, where that is known without reading the text back. */
  readonly time?: string | undefined;
  /** `sql` is JSON, which nests in other objects and is stored as text. */
  readonly json?: boolean | undefined;
}

/** What a generator may refer to. */
export interface Names {
  /** The scaled row count of each earlier dataset. */
  readonly datasets: ReadonlyMap<string, number>;
  readonly columns: ReadonlyMap<string, Value>;
  readonly pools: ReadonlyMap<string, ReadonlyMap<string, Value>>;
}

export const stored = (value: Value): string => (value.json ? `CAST(${value.sql} AS VARCHAR)` : value.sql);
export const instantOf = (text: string): Instant => present(parseInstant(text), "validated time");

export function lookUp<T>(known: ReadonlyMap<string, T>, name: string, what: string, place: Yaml): T {
  const found = known.get(name);
  if (found !== undefined) return found;
  const choices = known.size > 0 ? `Choose from: ${[...known.keys()].join(", ")}.` : "Declare it before this point.";
  throw mistake(place, `There is no ${what} named "${name}".`, didYouMean(name, known.keys()) + choices);
}

function literal(value: Scalar): string {
  if (typeof value === "string") return quoteText(value);
  return typeof value === "number" && !Number.isSafeInteger(value) ? double(value) : `(${value})`;
}

/** Values of several types are all text. */
function literals(values: readonly Scalar[]): string[] {
  const isMixed = new Set(values.filter((value) => value !== null).map((value) => typeof value)).size > 1;
  return values.map((value) => literal(isMixed && value !== null ? String(value) : value));
}

/** INTEGER where every value fits. */
const integer = (sql: string, ...extremes: readonly number[]): Value => ({
  sql: `CAST(${sql} AS ${extremes.every((extreme) => Math.abs(extreme) < 2 ** 31) ? "INTEGER" : "BIGINT"})`,
});

const timestamp = (instant: Instant): string => `TIMESTAMP '${formatInstant(instant)}'`;
const timeText = (time: string): Value => ({ sql: `strftime(${time}, '%Y-%m-%dT%H:%M:%S')`, time });

export function daysAfter(start: Instant, days: string): Value {
  const time = `(${timestamp(start)} + to_days((${days})::INTEGER))`;
  return { sql: `strftime(${time}, '%Y-%m-%d')`, time };
}

/** Either may be text that holds a time or a number. */
export const later = (base: Value, seconds: Value): Value =>
  timeText(`(${base.time ?? `CAST(${base.sql} AS TIMESTAMP)`} + to_seconds(CAST(${seconds.sql} AS BIGINT)))`);

function width(low: number, high: number, place: Yaml): number {
  if (high > low) return high - low;
  throw mistake(
    place,
    "This range is empty: its upper bound is excluded.",
    "Raise the upper bound, or use a constant.",
  );
}

function uuid(stream: Stream): string {
  const [a, b, c, d, e] = [32, 16, 12, 14, 48].map((count, index) => bits(substream(stream, index), count));
  return `printf('%08x-%04x-4%03x-%04x-%012x', ${a}, ${b}, ${c}, 32768 + ${d}, ${e})`;
}

function placeholder(text: string, place: Yaml): Generator {
  const [, min, max] = /^uniform_int:(-?\d{1,15})-(-?\d{1,15})$/.exec(text) ?? [];
  if (min && max) return { type: "uniform_int", min: Number(min), max: Number(max) };
  if (text.startsWith("one_of:")) return { type: "one_of", values: text.slice("one_of:".length).split(",") };
  if (text === "sequential_id" || text === "uuid") return { type: text };
  throw mistake(
    place,
    `{${text}} is not a placeholder.`,
    "Use {sequential_id}, {uuid}, {uniform_int:1-9} or {one_of:a,b}.",
  );
}

export function generate(generator: Generator, stream: Stream, names: Names, place: Yaml): Value {
  const nested = (inner: Generator, ...keys: readonly string[]): Value =>
    generate(inner, substream(stream, ...keys), names, place.at(...keys));

  switch (generator.type) {
    case "sequential_id":
      return { sql: `(${stream.row} + 1)` };
    case "uuid":
      return { sql: uuid(stream) };
    case "foreign_key": {
      const rows = lookUp(names.datasets, generator.dataset, "earlier dataset", place.at("dataset"));
      return integer(rows === 0 ? "NULL" : `1 + ${below(stream, rows)}`, rows);
    }
    case "constant":
      return { sql: literal(generator.value) };
    case "one_of":
      return { sql: `[${literals(generator.values).join(", ")}][1 + ${below(stream, generator.values.length)}]` };
    case "weighted_choice": {
      const choices = Object.entries(generator.values).map(([value, weight]) => ({ sql: quoteText(value), weight }));
      if (choices.some(({ weight }) => weight > 0)) return { sql: weighted(stream, choices) };
      throw mistake(place.at("values"), "No value can be chosen.", "Give at least one value a weight above 0.");
    }
    case "uniform_int": {
      const { min, max } = generator;
      return integer(`${min} + ${below(stream, width(min, max, place))}`, min, max - 1);
    }
    case "uniform_float": {
      const { min, max } = generator;
      return { sql: `(${double(min)} + ${uniform(stream)} * ${double(width(min, max, place))})` };
    }
    case "log_normal": {
      const { median, sigma, max } = generator;
      return integer(`least(round(${double(median)} * exp(${double(sigma)} * ${normal(stream)})), ${max})`, max);
    }
    case "geometric": {
      const { p, min } = generator;
      const failures = p === 1 ? "0" : `floor(ln(1 - ${uniform(stream)}) / ${double(Math.log1p(-p))})`;
      return integer(`${min} + ${failures}`, min, min + 37 / p); // -ln(2^-53) is just under 37.
    }
    case "bool":
      return { sql: `(${uniform(stream)} < ${double(generator.prob)})` };
    case "date": {
      const [start, end] = [instantOf(generator.start), instantOf(generator.end)];
      return daysAfter(start, below(stream, width(start, end, place) / DAY));
    }
    case "timestamp": {
      const [start, end] = [instantOf(generator.start), instantOf(generator.end)];
      return timeText(
        `(${timestamp(start)} + to_seconds(${below(stream, Math.ceil(width(start, end, place) / 1000))}))`,
      );
    }
    case "timestamp_offset":
      return later(
        lookUp(names.columns, generator.base, "earlier column", place.at("base")),
        nested(generator.offset_seconds, "offset_seconds"),
      );
    case "optional": {
      const inner = nested(generator.inner, "inner");
      const maybe = (sql: string): string => `CASE WHEN ${uniform(stream)} < ${double(generator.prob)} THEN ${sql} END`;
      return { ...inner, sql: maybe(inner.sql), time: inner.time && maybe(inner.time) };
    }
    case "json_object": {
      // A JavaScript object moves keys such as "2" to the front, so the order is taken from the file.
      const position = (key: string): number => place.at("fields", key).span.start;
      const fields = Object.entries(generator.fields).sort(([a], [b]) => position(a) - position(b));
      const pairs = fields.map(([key, inner]) => `${quoteText(key)}, ${nested(inner, "fields", key).sql}`);
      return { sql: `json_object(${pairs.join(", ")})`, json: true };
    }
    case "linked_choice": {
      const fields = lookUp(names.pools, generator.pool, "linked pool", place.at("pool"));
      return lookUp(fields, generator.field, `field of ${generator.pool}`, place.at("field"));
    }
    case "string_pattern": {
      const at = place.at("template");
      const parts = generator.template
        .split(/\{([^{}]*)\}/)
        .map((part, index) =>
          index % 2 === 0 ? quoteText(part) : generate(placeholder(part, at), substream(stream, index), names, at).sql,
        );
      return { sql: `concat(${parts.join(", ")})` };
    }
  }
}
