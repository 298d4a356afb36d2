/** dbt's Relation objects. */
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
  /** A view of information_schema, which follows the name. */
  readonly view?: string | undefined;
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
  return state.external ?? [...shown, ...(state.view ? [state.view] : [])].join(".");
}

type Policy = "hidden" | "unquoted";

/** A policy after `changes`, which says of some parts whether they are included, or quoted. */
function policyWith(state: RelationState, key: Policy, changes: Value | undefined): RelationState {
  const said = (part: Part): Value | undefined =>
    changes instanceof Map
      ? changes.get(part)
      : changes instanceof HostObject
        ? changes.behaviour.attribute?.(part)
        : null;
  return { [key]: parts.filter((part) => (isAbsent(said(part)) ? state[key]?.includes(part) : !truthy(said(part)))) };
}

const policyValue = (off: readonly Part[] = []): Value =>
  hostObject("Policy", Object.fromEntries(parts.map((part) => [part, !off.includes(part)])));

const pathOf = (given: Value | undefined): Location =>
  Object.fromEntries(given instanceof Map ? [...given].map(([part, name]) => [str(part), optionalText(name)]) : []);

function incorporated(state: RelationState, given: ReadonlyMap<string, Value>): Relation {
  return new Relation({
    ...state,
    ...pathOf(given.get("path")),
    ...(given.has("type") && { type: optionalText(given.get("type")) }),
    ...policyWith(state, "hidden", given.get("include_policy")),
    ...policyWith(state, "unquoted", given.get("quote_policy")),
  });
}

const typeNames = {
  ...{ Table: "table", View: "view", CTE: "cte", External: "external", Function: "function" },
  ...{ MaterializedView: "materialized_view", PointerTable: "pointer_table" },
};

/** `api.Relation`. The relations that it makes have the project's `quoting`. */
export const relationClass = (unquoted: readonly Part[] = []): HostObject =>
  hostObject("class", {
    ...typeNames,
    get_relation_type: hostObject("class", typeNames),
    add_ephemeral_prefix: fn(["name"], (name) => `__dbt__cte__${str(name)}`),
    get_default_quote_policy: () => policyValue(),
    get_default_include_policy: () => policyValue(),
    scd_args: fn(["primary_key", "updated_at"], (key = null, updatedAt = null) => [key, updatedAt].flat()),
    create(args, keywords) {
      const [database, schema, identifier, type] = [...parts, "type"].map((name, at) =>
        optionalText(args[at] ?? keywords.get(name)),
      );
      return incorporated({ database, schema, identifier, type, unquoted }, keywords);
    },
  });

function attributeOf(state: RelationState, name: string): Value | undefined {
  const { database = null, schema = null, identifier = null, type = null } = state;
  const facts: Readonly<Record<string, Value>> = {
    ...{ database, schema, identifier, type, name: identifier, table: identifier, external: state.external ?? null },
    ...{ is_table: type === "table", is_view: type === "view", is_cte: type === "cte", is_pointer: false },
    ...{ is_materialized_view: type === "materialized_view", is_function: type === "function" },
    ...{ can_be_renamed: false, can_be_replaced: false, dbt_created: false, require_alias: false },
    ...{ quote_character: '"', limit: null, catalog: null, event_time_filter: null },
  };
  if (Object.hasOwn(facts, name)) return facts[name];
  const changed = (change: RelationState): Relation => new Relation({ ...state, ...change });
  const policy = (key: Policy): Callable =>
    fn(parts, (...on) => changed(policyWith(state, key, new Map(parts.map((part, at) => [part, on[at] ?? null])))));
  const informationSchema = fn(["view_name"], (view) =>
    changed({
      ...{ schema: undefined, identifier: "INFORMATION_SCHEMA", type: "view", external: undefined, filter: undefined },
      // DuckDB has one information_schema for all its databases.
      ...{ hidden: ["database"], unquoted: ["identifier"], view: typeof view === "string" ? view : undefined },
    }),
  );
  const members: Readonly<Record<string, Value>> = {
    path: hostObject("Path", { database, schema, identifier }),
    quote_policy: policyValue(state.unquoted),
    include_policy: policyValue(state.hidden),
    render: () => nameOf(state),
    include: policy("hidden"),
    quote: policy("unquoted"),
    quoted: fn(["identifier"], (text) => quoted(str(text))),
    matches: fn(parts, (...given) => parts.every((part, at) => isAbsent(given[at]) || given[at] === state[part])),
    without_identifier: () => changed({ identifier: undefined }),
    incorporate: (_, keywords) => incorporated(state, keywords),
    replace_path: (_, keywords) => changed(pathOf(new Map(keywords))),
    information_schema: informationSchema,
    information_schema_only: informationSchema,
    get: fn(["key", "default"], (key, fallback) =>
      key === "metadata" ? new Map([["type", "DuckDBRelation"]]) : (attributeOf(state, str(key)) ?? fallback),
    ),
  };
  return own(members, name) ?? relationClass().behaviour.attribute?.(name);
}

export class Relation extends HostObject {
  readonly state: RelationState;

  constructor(state: RelationState) {
    const name = nameOf(state);
    super({
      type: "Relation",
      key: name,
      text: () => (state.filter ? `(select * from ${name} where ${state.filter})` : name),
      repr: () => `<DuckDBRelation ${name}>`,
      attribute: (attribute) => attributeOf(state, attribute),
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
