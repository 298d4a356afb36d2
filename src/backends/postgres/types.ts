/** PostgreSQL's types as the model dialect's. A value travels as text, and arrives unchanged or stops the run by name. */
import { failure } from "../../core/diagnostic.js";
import { quoteText } from "../../core/quote.js";
import { type ForeignTable, foreignLabel } from "../../core/relation.js";
import { didYouMean } from "../../core/suggest.js";
import {
  type Field,
  findNamed,
  isInteger,
  isTemporal,
  leafTypes,
  mapLeafTypes,
  type SqlType,
  sameType,
  scaleOf,
  types,
  typeText,
} from "../../core/types.js";
import { type PgColumn, pgName } from "./catalog.js";

const texts = "text varchar bpchar name char citext enum xml inet cidr macaddr macaddr8 bit varbit ltree".split(" ");

const scalars = new Map<string, SqlType>([
  ...texts.map((name) => [name, types.VARCHAR] as const),
  ...Object.entries({
    bool: types.BOOLEAN,
    int2: types.SMALLINT,
    int4: types.INTEGER,
    int8: types.BIGINT,
    oid: types.BIGINT,
    float4: types.FLOAT,
    float8: types.DOUBLE,
    date: types.DATE,
    time: types.TIME,
    timetz: { kind: "OTHER", text: "TIME WITH TIME ZONE" } as const,
    timestamp: types.TIMESTAMP,
    timestamptz: types.TIMESTAMPTZ,
    interval: types.INTERVAL,
    bytea: types.BLOB,
    uuid: types.UUID,
    json: types.JSON,
    jsonb: types.JSON,
  }),
]);

/** A numeric's modifier packs the precision over an 11-bit scale, which may be negative, and adds 4. */
const boundsOf = (modifier: number): Record<"precision" | "scale", number> => ({
  precision: (modifier - 4) >> 16,
  scale: (((modifier - 4) & 0x7ff) ^ 1024) - 1024,
});

function decimalFor(modifier: number): SqlType {
  const { precision, scale } = boundsOf(modifier);
  if (modifier < 0) return { kind: "DECIMAL", precision: 38, scale: 9 };
  const [whole, fraction] = [Math.max(0, precision - scale), Math.max(0, scale)];
  // Where 38 digits are too few for the type, they may do for its values.
  return {
    kind: "DECIMAL",
    precision: Math.min(38, whole + fraction),
    scale: Math.min(fraction, Math.max(9, 38 - whole), 38),
  };
}

function naturalType({ base, modifier, dimensions }: PgColumn): SqlType | undefined {
  const listed = (element: SqlType, depth: number): SqlType =>
    depth === 0 ? element : { kind: "LIST", element: listed(element, depth - 1) };
  const scalar = base === "numeric" ? decimalFor(modifier) : scalars.get(base);
  return scalar && listed(scalar, dimensions);
}

/** A column, and the type that it is read as. */
export interface Reading extends Field {
  readonly column: PgColumn;
}

export function readingsOf(foreign: ForeignTable, all: readonly PgColumn[]): Reading[] {
  const { columns, declared = [] } = foreign;
  const [label, names] = [foreignLabel(foreign), all.map(({ name }) => name)];
  function named(name: string): PgColumn {
    const column = all.find((each) => each.name === name) ?? findNamed(all, name);
    if (column) return column;
    const help = `${didYouMean(name, names)}The table has ${names.join(", ")}.`;
    throw failure({ code: "missing-column", message: `${label} has no column ${name}.`, help });
  }
  if (columns) return columns.map(({ name, type }) => ({ name, type, column: named(name) }));
  for (const { name } of declared) named(name);
  const leaveOut = "To leave it out, list the other columns under `columns`, each with its type.";
  return all.map((column) => {
    const { name, written } = column;
    const [first, type] = [findNamed(all, name), findNamed(declared, name)?.type ?? naturalType(column)];
    if (type && first === column) return { name, type, column };
    throw failure({
      code: "unsupported-type",
      message: type
        ? `${label} has the columns ${first?.name} and ${name}, which SQL here cannot tell apart.`
        : `Column ${name} of ${label} has the type ${written}, which DuckDB does not have.`,
      help: type ? leaveOut : `To read its text, declare it VARCHAR under \`columns\`. ${leaveOut}`,
    });
  });
}

const depthOf = (type: SqlType): number => (type.kind === "LIST" ? 1 + depthOf(type.element) : 0);

export const isTime = ({ base }: PgColumn): boolean => /^(date|timestamp(tz)?)$/.test(base);

/** In PostgreSQL's SQL. A list goes as JSON. An array of another shape goes as it is, which is no JSON. */
export function sentValue({ column, type }: Reading): string {
  const [name, depth] = [pgName(column.name), depthOf(type)];
  const hasEras = isTime(column) && leafTypes(type).every(isTemporal);
  // DuckDB has the era straight after the date.
  const withEras = (text: string): string =>
    hasEras ? `regexp_replace(${text}, '([0-9]+-[0-9]+-[0-9]+)([^"]*) BC', E'\\\\1 (BC)\\\\2', 'g')` : text;
  if (column.dimensions === 0) {
    if (hasEras) return `CASE WHEN ${name} < '0001-01-01' THEN ${withEras(`${name}::text`)} ELSE ${name}::text END`;
    // PostgreSQL compares a char(n) without its padding.
    return column.base === "bpchar" ? `${name}::text` : name;
  }
  if (depth === 0) return name;
  const fits = `coalesce(array_dims(${name}) ~ '^([[]1:[0-9]+[]]){${depth}}$', true)`;
  return `CASE WHEN ${fits} THEN ${withEras(`to_json(${name}::text[])::text`)} ELSE ${name}::text END`;
}

/** Its text has no escapes, and is a value of the type without any rounding, or none at all. */
export function isExact({ column, type }: Reading): boolean {
  const [natural, { base, modifier, dimensions }] = [naturalType(column), column];
  const isPlain = isTime(column) || /^(bool|int\d|float\d|uuid)$/.test(base);
  const isBounded = base === "numeric" && modifier >= 0 && scaleOf(type) >= boundsOf(modifier).scale;
  return dimensions === 0 && natural !== undefined && sameType(natural, type) && (isPlain || isBounded);
}

/** Parquet would round an interval, and drop a time's zone. Such a value is kept as text. */
const keptKinds =
  /^(BOOLEAN|SMALLINT|INTEGER|BIGINT|FLOAT|DOUBLE|DECIMAL|VARCHAR|JSON|BLOB|UUID|DATE|TIME|TIMESTAMP(TZ)?)$/;

const keptType = (type: SqlType): SqlType =>
  mapLeafTypes(type, (leaf) => (keptKinds.test(leaf.kind) ? leaf : types.VARCHAR));

/** Undoes the escapes of COPY's text format. It writes no others. */
function unescaped(text: string): string {
  const controls = Object.entries({ b: 8, t: 9, n: 10, v: 11, f: 12, r: 13 });
  const part = controls.reduce((sql, [letter, code]) => `replace(${sql}, '\\${letter}', chr(${code}))`, "part");
  const parts = `list_transform(string_split(${text}, '\\\\'), lambda part: ${part})`;
  return `CASE WHEN contains(${text}, '\\') THEN array_to_string(${parts}, '\\') ELSE ${text} END`;
}

/** A cast from one of these may drop digits, a time or a zone. To declare a numeric DOUBLE is to ask for that. */
const narrowable = /^(int\d|oid|float\d|date|time(stamp)?(tz)?)$/;

/** NULL where the type cannot hold the value. */
function scalarFrom(text: string, type: SqlType, column: PgColumn): string {
  const cast = (value: string, to = type): string => `TRY_CAST(${value} AS ${typeText(to)})`;
  if (type.kind === "BLOB") return column.base === "bytea" ? `unhex(substr(${text}, 3))` : `encode(${text})`;
  if (isInteger(type) || type.kind === "DECIMAL") {
    // The cast would round.
    const fraction = `length(rtrim(split_part(${text}, '.', 2), '0'))`;
    return `CASE WHEN ${fraction} <= ${scaleOf(type)} AND ${text} NOT ILIKE '%e-%' THEN ${cast(text)} END`;
  }
  const own = narrowable.test(column.base) ? scalars.get(column.base) : undefined;
  if (!own || sameType(own, type) || type.kind === "BOOLEAN") return cast(text);
  return `CASE WHEN ${cast(`CAST(${cast(text)} AS VARCHAR)`, own)} = ${cast(text, own)} THEN ${cast(text)} END`;
}

export const MISFIT = "cannot hold";

/** In DuckDB's SQL: the value of a field of COPY's output, as it is kept. */
export function receivedValue(field: string, { name, type, column }: Reading): string {
  const complaint = quoteText(
    `Column ${name} is ${column.written}, and is read as ${typeText(type)}, which ${MISFIT} `,
  );
  const checked = (text: string, value: string): string =>
    `CASE WHEN ${text} IS NOT NULL THEN coalesce(${value}, error(${complaint} || left(${text}, 100))) END`;
  const typed = (text: string, as: SqlType, depth: number): string => {
    if (as.kind === "LIST")
      return `list_transform(${text}, lambda e${depth}: ${typed(`e${depth}`, as.element, depth + 1)})`;
    return as.kind === "VARCHAR" ? text : checked(text, scalarFrom(text, as, column));
  };
  const [text, depth] = [unescaped(field), depthOf(type)];
  const shape = `${"[".repeat(depth)}"VARCHAR"${"]".repeat(depth)}`;
  const elements = depth === 0 ? text : checked(field, `from_json(TRY_CAST(${text} AS JSON), '${shape}')`);
  return `CAST(${typed(elements, type, 0)} AS ${typeText(keptType(type))})`;
}
