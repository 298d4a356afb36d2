/** dbt's Relation and Column objects. */
import type { TableName } from "../../core/relation.js";
import { quoted } from "../../core/token.js";
import { type Callable, fn, HostObject, hostObject, isAbsent, own, str, truthy, type Value } from "../jinja/index.js";

const parts = ["database", "schema", "identifier"] as const;
type Part = (typeof parts)[number];

export type Location = { readonly [P in Part]?: string | undefined };

interface RelationState extends Location {
  readonly type?: string | undefined;
  readonly hidden?: readonly Part[];
  readonly unquoted?: readonly Part[];
  /** SQL that stands in place of the name: a file, a table function or a CTE. */
  readonly external?: string | undefined;
  /** The rows of a microbatch. */
  readonly filter?: string | undefined;
}

export const optionalText = (value: Value | undefined): string | undefined =>
  isAbsent(value) ? undefined : str(value);

function nameOf(state: RelationState): string {
  const shown = parts.flatMap((part) => {
    const name = state[part];
    if (name === undefined || state.hidden?.includes(part)) return [];
    return state.unquoted?.includes(part) ? name : quoted(name);
  });
  return state.external ?? shown.join(".");
}

function attributesOf(state: RelationState): Record<string, Value> {
  const { database = null, schema = null, identifier = null, type = null } = state;
  const changed = (change: RelationState): Relation => new Relation({ ...state, ...change });
  const policy = (key: "hidden" | "unquoted"): Callable =>
    fn(parts, (...on) =>
      changed({ [key]: parts.filter((part, at) => (isAbsent(on[at]) ? state[key]?.includes(part) : !truthy(on[at]))) }),
    );
  const pathOf = (given: Value | undefined): Location =>
    Object.fromEntries(given instanceof Map ? [...given].map(([part, name]) => [str(part), optionalText(name)]) : []);
  const metadata = new Map<Value, Value>([["type", "DuckDBRelation"]]);
  return {
    ...{ database, schema, identifier, type, metadata, name: identifier, table: identifier },
    ...{ is_table: type === "table", is_view: type === "view", is_cte: type === "cte", is_materialized_view: false },
    path: hostObject("Path", { database, schema, identifier }),
    render: () => nameOf(state),
    include: policy("hidden"),
    quote: policy("unquoted"),
    without_identifier: () => changed({ identifier: undefined }),
    incorporate: fn(["path", "type"], (path, kind) =>
      changed({ ...pathOf(path), type: optionalText(kind) ?? state.type }),
    ),
    replace_path: (_, keywords) => changed(pathOf(new Map(keywords))),
    information_schema: fn(["view_name"], (view) => `information_schema${isAbsent(view) ? "" : `.${str(view)}`}`),
    get: fn(["key", "default"], (key, fallback) => own(attributesOf(state), str(key)) ?? fallback),
  };
}

export class Relation extends HostObject {
  readonly state: RelationState;

  constructor(state: RelationState) {
    const name = nameOf(state);
    super({
      type: "Relation",
      key: name,
      text: () => (state.filter ? `(select * from ${name} where ${state.filter})` : name),
      attribute: (attribute) => own(attributesOf(state), attribute),
      mapping: true,
    });
    this.state = state;
  }
}

/** The target's own database needs no name. */
export const tableAt = ({ database, schema = "", identifier = "" }: Location, home: string): TableName => ({
  kind: "table",
  ...(database !== undefined && database.toLowerCase() !== home.toLowerCase() && { catalog: database }),
  schema,
  name: identifier,
});

export function column(name: string, type: string): HostObject {
  const is = (pattern: RegExp) => (): boolean => pattern.test(type);
  const sized = type === "VARCHAR" ? "character varying(256)" : type;
  return hostObject(
    "Column",
    {
      ...{ name, column: name, quoted: quoted(name), dtype: type, data_type: sized, expanded_data_type: sized },
      ...{ char_size: null, numeric_precision: null, numeric_scale: null },
      is_string: is(/^(text|varchar|character|character varying)$/i),
      is_integer: is(/^(u?(tiny|small|big|huge)int|u?integer|int[1248]?)$/i),
      is_float: is(/^(real|float[48]?|double)$/i),
      is_numeric: is(/^(numeric|decimal)$/i),
      is_number: is(/^(u?(tiny|small|big|huge)int|u?integer|int[1248]?|real|float[48]?|double|numeric|decimal)$/i),
      is_struct: is(/^struct/i),
      string_size: () => 256n,
      literal: fn(["value"], (value) => `${str(value)}::${type}`),
    },
    { key: `${name} ${type}` },
  );
}

const typeLabels: Readonly<Record<string, string>> = { STRING: "TEXT", INTEGER: "INT" };
const newColumn = fn(["column", "dtype"], (name, type) => column(str(name), str(type)));

export const api: Value = hostObject("module", {
  Relation: hostObject("class", {
    create: fn([...parts, "type"], (...given) => {
      const [database, schema, identifier, type] = given.map(optionalText);
      return new Relation({ database, schema, identifier, type });
    }),
  }),
  Column: hostObject(
    "class",
    {
      create: newColumn,
      from_description: newColumn,
      translate_type: fn(["dtype"], (type) => own(typeLabels, str(type).toUpperCase()) ?? type),
      string_type: fn(["size"], (size) => `character varying(${str(size)})`),
      numeric_type: fn(["dtype", "precision", "scale"], (type, precision, scale) =>
        isAbsent(precision) || isAbsent(scale) ? type : `${str(type)}(${str(precision)},${str(scale)})`,
      ),
    },
    { call: newColumn },
  ),
});
