/** What `run_query` gives: a table in the manner of Python's agate. */
import type { TextResult } from "../../core/result.js";
import {
  type Callable,
  call,
  compare,
  Decimal,
  distinct,
  fn,
  HostObject,
  hostObject,
  isAbsent,
  iterate,
  jsonText,
  numberArgument,
  numeric,
  own,
  repr,
  str,
  TemplateFault,
  truthy,
  tuple,
  typeName,
  type Value,
} from "../jinja/index.js";
import { cellOf } from "./cells.js";

type Cells = readonly (readonly Value[])[];
export type Print = (text: string) => void;

/** A sequence whose items also have names. */
function named(
  type: string,
  names: readonly string[],
  values: readonly Value[],
  more: Readonly<Record<string, Value>> = {},
): HostObject {
  const item = (key: Value | undefined): Value | undefined =>
    typeof key === "string" ? values[names.indexOf(key)] : undefined;
  const pairs = (): [Value, Value][] => names.map((name, at) => [name, values[at] ?? null]);
  function attribute(name: string): Value | undefined {
    if (name === "values") return () => tuple([...values]);
    if (name === "keys") return () => tuple([...names]);
    if (name === "items") return () => tuple(pairs().map(tuple));
    if (name === "dict") return () => new Map(pairs());
    if (name !== "get") return own(more, name);
    return fn(["key", "default"], (key, fallback) => (names.includes(str(key)) ? item(key) : fallback));
  }
  const text = (): string =>
    `<agate.${type}: (${[...values.slice(0, 5).map(repr), ...(values.length > 5 ? ["..."] : [])].join(", ")})>`;
  const equals = (other: Value): boolean =>
    (Array.isArray(other) || typeName(other) === type) && repr([...iterate(other)]) === repr([...values]);
  return new HostObject({ type, attribute, item, items: () => values, text, equals });
}

const agateTypes = { int: "Integer", Decimal: "Number", float: "Number", bool: "Boolean", date: "Date" };

/** agate goes by the values, so a column of nothing but NULL is of its first type. */
function typeOf(values: readonly Value[]): Value {
  const kind = typeName(values.find((value) => value !== null) ?? 0n);
  const name = own({ ...agateTypes, datetime: "DateTime" }, kind) ?? "Text";
  return hostObject(name, {}, { key: name, text: () => `<agate.data_types.${name} object>` });
}

const nullsLast = (a: Value, b: Value): number =>
  a === null || b === null ? Number(a === null) - Number(b === null) : compare(a, b);

function columnOf(name: string, index: number, values: Value[]): Value {
  const present = (): Value[] => values.filter((value) => value !== null);
  return named("Column", [], values, {
    ...{ name, index: BigInt(index), data_type: typeOf(values) },
    values_distinct: () => tuple(distinct(values)),
    values_without_nulls: () => tuple(present()),
    values_sorted: () => values.toSorted(nullsLast),
    values_without_nulls_sorted: () => present().sort(compare),
  });
}

function grid(names: readonly string[], cells: Cells, [rows, columns, width, places]: readonly number[]): string {
  const cut = (text: string): string => (text.length > (width ?? 0) ? `${text.slice(0, (width ?? 0) - 3)}...` : text);
  const shown = names.slice(0, columns).map((name, at) => {
    const values = cells.slice(0, rows).map((row) => row[at] ?? null);
    const scale = values.reduce<number>(
      (most, each) => Math.max(most, each instanceof Decimal ? -each.exponent : 0),
      0,
    );
    const texts = values.map((value) => {
      if (!(value instanceof Decimal)) return value === null ? "" : cut(str(value).replaceAll("\n", "↵"));
      const digits = str(value.rounded(Math.min(scale, places ?? 0))).replace(/(?<!\.\d*)\B(?=(\d{3})+\b)/g, ",");
      return scale > (places ?? 0) ? `${digits}…` : digits;
    });
    const isText = values.some((value) => typeof value === "string");
    return { isText, texts: [cut(name), ...texts, ...(cells.length > values.length ? ["..."] : [])] };
  });
  if (names.length > shown.length) shown.push({ isText: true, texts: shown[0]?.texts.map(() => "...") ?? [] });
  const padded = shown.map(({ isText, texts }) => {
    const widest = texts.reduce((most, text) => Math.max(most, text.length), 0);
    const [head = "", ...rest] = texts.map((text) => (isText ? text.padEnd(widest) : text.padStart(widest)));
    return [head, "-".repeat(widest), ...rest];
  });
  return (padded[0] ?? []).map((_, line) => `| ${padded.map((texts) => texts[line]).join(" | ")} |`).join("\n");
}

const csvField = (value: Value): string =>
  value === null ? "" : /[",\r\n]/.test(str(value)) ? `"${str(value).replaceAll('"', '""')}"` : str(value);

function methodsOf(names: readonly string[], cells: Cells, print: Print): Readonly<Record<string, Callable>> {
  const withRows = (rows: Cells): Value => new Table(names, rows, print);
  const placesOf = (key: Value | undefined): number[] =>
    (Array.isArray(key) ? key : [key ?? null]).map((name) => {
      if (names.includes(str(name))) return names.indexOf(str(name));
      throw new TemplateFault(`The result has no column ${str(name)}.`, `Choose from: ${names.join(", ")}.`);
    });
  const pick = <T>(items: readonly T[], places: readonly number[]): T[] => places.map((at) => items[at] as T);
  const withColumns = (places: readonly number[]): Value =>
    new Table(
      pick(names, places),
      cells.map((row) => pick(row, places)),
      print,
    );
  const keyOf = (row: readonly Value[], key: Value | undefined): Value[] =>
    typeof key === "function"
      ? [call(key, [named("Row", names, row)])]
      : isAbsent(key)
        ? [...row]
        : pick(row, placesOf(key));
  const byKeys = (a: Value[], b: Value[]): number =>
    a.map((value, at) => nullsLast(value, b[at] ?? null)).find(Boolean) ?? 0;
  const limitOf = (given: Value | undefined, usual: number): number =>
    given === null ? Infinity : numberArgument(given, usual);
  return {
    select: fn(["key"], (key) => withColumns(placesOf(key))),
    exclude: fn(["key"], (key) => withColumns([...names.keys()].filter((at) => !placesOf(key).includes(at)))),
    where: fn(["test"], (test) => withRows(cells.filter((row) => truthy(keyOf(row, test)[0])))),
    limit: fn(["start_or_stop", "stop", "step"], (first, stop, step) => {
      const [start, end] = isAbsent(stop) ? [0, limitOf(first, Infinity)] : [limitOf(first, 0), numberArgument(stop)];
      return withRows(cells.slice(start, end).filter((_, at) => at % numberArgument(step, 1) === 0));
    }),
    order_by: fn(["key", "reverse"], (key, reverse) =>
      withRows(cells.toSorted((a, b) => (truthy(reverse) ? -1 : 1) * byKeys(keyOf(a, key), keyOf(b, key)))),
    ),
    distinct: fn(["key"], (key) => {
      const seen = new Set<string>();
      return withRows(cells.filter((row) => seen.size < seen.add(repr(keyOf(row, key))).size));
    }),
    rename: fn(["column_names"], (given) => {
      const renamed = (name: string, at: number): Value | undefined =>
        given instanceof Map ? given.get(name) : iterate(given ?? [])[at];
      return new Table(
        names.map((name, at) => str(renamed(name, at) ?? name)),
        cells,
        print,
      );
    }),
    group_by: fn(["key"], (key) => {
      const keys = cells.map((row) => keyOf(row, key)[0] ?? null);
      const groups = distinct(keys).map((each) =>
        withRows(cells.filter((_, at) => repr(keys[at] ?? null) === repr(each))),
      );
      return named("TableSet", distinct(keys).map(str), groups);
    }),
    print_table: fn(
      ["max_rows", "max_columns", "output", "max_column_width", "locale", "max_precision"],
      (rows, columns, _output, width, _locale, places) =>
        void print(
          grid(names, cells, [limitOf(rows, 20), limitOf(columns, 6), limitOf(width, 20), limitOf(places, 3)]),
        ),
    ),
    print_csv: fn([], () => void print([names, ...cells].map((row) => row.map(csvField).join(",")).join("\n"))),
    print_json: fn([], () => {
      const plain = (value: Value = null): Value => (value instanceof Decimal ? (numeric(value) ?? null) : value);
      const rows = cells.map((row) => new Map(names.map((name, at) => [name, plain(row[at])])));
      return void print(jsonText(rows, false));
    }),
  };
}

export class Table extends HostObject {
  constructor(
    readonly names: readonly string[],
    readonly cells: Cells,
    print: Print = () => {},
  ) {
    const rows = cells.map((row) => named("Row", names, row));
    const valuesAt = (at: number): Value[] => cells.map((row) => row[at] ?? null);
    let columns: Value | undefined;
    function attribute(name: string): Value | undefined {
      if (name === "rows") return named("MappedSequence", [], rows);
      if (name === "row_names") return null;
      if (name === "column_names") return tuple([...names]);
      if (name === "column_types") return tuple(names.map((_, at) => typeOf(valuesAt(at))));
      if (name !== "columns") return own(methodsOf(names, cells, print), name);
      columns ??= named(
        "MappedSequence",
        names,
        names.map((each, at) => columnOf(each, at, valuesAt(at))),
      );
      return columns;
    }
    const kinds = (): Cells => names.map((name, at) => [name, typeName(typeOf(valuesAt(at)))]);
    const text = (): string => `${grid(["column", "data_type"], kinds(), [Infinity, 2, 20, 0])}\n`;
    super({ type: "Table", attribute, items: () => rows, text });
  }

  /** agate's name for the type of a column. */
  typeAt(index: number): string {
    return typeName(typeOf(this.cells.map((row) => row[index] ?? null)));
  }
}

export interface Answer {
  readonly table: Table;
  /** The rows as tuples. */
  readonly data: Value[];
}

/** A second column of one name is `name_2`. */
const numbered = (names: readonly string[]): string[] =>
  names.map((name, at) => {
    const count = names.slice(0, at + 1).filter((other) => other === name).length;
    return count > 1 ? `${name}_${count}` : name;
  });

/** A template is replayed for each query that it makes, and meets the earlier results again. */
const converted = new WeakMap<TextResult, Cells>();

export function answerOf(result: TextResult, print?: Print): Answer {
  const { columns, rows } = result;
  const cells =
    converted.get(result) ?? rows.map((row) => columns.map(({ type }, at) => cellOf(row[at] ?? null, type)));
  converted.set(result, cells);
  const table = new Table(numbered(columns.map(({ name }) => name)), cells, print);
  return { table, data: cells.map((row) => tuple([...row])) };
}
