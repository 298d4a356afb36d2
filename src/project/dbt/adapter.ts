/** `adapter`, `statement` and the other names through which a template reaches the database. */
import { posix } from "node:path";
import { IngotError, warning } from "../../core/diagnostic.js";
import { quoted, textLiteral } from "../../core/token.js";
import { findNamed } from "../../core/types.js";
import {
  type Callable,
  call,
  currentTag,
  fn,
  hostObject,
  isAbsent,
  iterate,
  own,
  str,
  TemplateFault,
  truthy,
  tuple,
  Undefined,
  type Value,
} from "../jinja/index.js";
import type { Names } from "./builtins.js";
import { columnClass, columnOf } from "./column.js";
import { copyMethods } from "./copy-options.js";
import { type Connection, type Database, databaseOf } from "./database.js";
import type { Namespace } from "./namespace.js";
import { optionalText, Relation, relationClass } from "./relation.js";
import { Table } from "./result.js";
import { runtimeConfig } from "./runtime-config.js";
import type { Site } from "./site.js";

export type { Connection };

export const notSupported = (feature: string, help: string): TemplateFault =>
  new TemplateFault(`ingot does not support ${feature}.`, help, "unsupported-feature");

const responseOf = (message: Value = "OK", code: Value = null, rows: Value = null): Value =>
  hostObject(
    "AdapterResponse",
    { _message: message, code, rows_affected: rows, query_id: null },
    { text: () => str(message) },
  );

const unquotedIn = ({ root }: Site): ("database" | "schema" | "identifier")[] =>
  (["database", "schema", "identifier"] as const).filter(
    (part) => root.settings.at("quoting").at(part).value === false,
  );

/** Those that read or change what the database holds. */
function catalogMethods(site: Site, { query, find, columnsOf, columnsOfQuery }: Database): Names {
  const at = (...given: (Value | undefined)[]): Relation => {
    const [database = site.profile.database, schema, identifier] = given.map(optionalText);
    return new Relation({ database, schema, identifier, unquoted: unquotedIn(site) });
  };
  const nameOf = (relation: Value | undefined): string =>
    str(relation instanceof Relation ? new Relation({ ...relation.state, filter: undefined }) : relation);
  const schemaOf = (relation: Value | undefined): string =>
    nameOf(relation instanceof Relation ? new Relation({ ...relation.state, identifier: undefined }) : relation);
  const running = (sql: (relation: Value | undefined) => string): Callable =>
    fn(["relation"], (relation) => void query(sql(relation)));
  const holds = (column: string, name: Value | undefined): string =>
    isAbsent(name) ? "true" : `lower(${column}) = lower(${textLiteral(str(name).replace(/^"(.*)"$/, "$1"))})`;
  const schemas = (database: Value | undefined, schema?: Value): Value[] =>
    query(
      `select distinct schema_name from information_schema.schemata
      where ${holds("catalog_name", database)} and ${holds("schema_name", schema)} order by 1`,
    ).rows.map(([name = null]) => name);
  return {
    get_relation: fn(["database", "schema", "identifier"], (...path) => find(at(...path))),
    already_exists: fn(["schema", "name"], (schema, name) => find(at(null, schema, name)) !== null),
    get_columns_in_relation: fn(["relation"], (relation) => columnsOf(relation).map(columnOf)),
    get_columns_in_table: fn(["schema", "identifier"], (...path) => columnsOf(at(null, ...path)).map(columnOf)),
    get_column_schema_from_query: fn(["sql"], (sql) =>
      columnsOfQuery(str(sql)).flatMap((field) => columnOf(field).flatten()),
    ),
    get_missing_columns: fn(["from_relation", "to_relation"], (from, to) => {
      const held = columnsOf(to);
      return columnsOf(from)
        .filter(({ name }) => !findNamed(held, name))
        .map(columnOf);
    }),
    list_schemas: fn(["database"], (database) => schemas(database)),
    check_schema_exists: fn(["database", "schema"], (database, schema) => schemas(database, schema).length > 0),
    list_relations: fn(["database", "schema"], (database, schema) =>
      query(
        `select table_catalog, table_schema, table_name, table_type from information_schema.tables
        where ${holds("table_catalog", database)} and ${holds("table_schema", schema)} order by all`,
      ).rows.map((row) => new Relation({ ...at(...row).state, type: row[3] === "VIEW" ? "view" : "table" })),
    ),
    location_exists: fn(["location"], (path) => {
      try {
        return query(`from glob(${textLiteral(str(path))}) limit 1`).rows.length > 0;
      } catch (error) {
        if (error instanceof IngotError) return false;
        throw error;
      }
    }),
    create_schema: running((relation) => `create schema if not exists ${schemaOf(relation)}`),
    drop_schema: running((relation) => `drop schema if exists ${schemaOf(relation)} cascade`),
    truncate_relation: running((relation) => `delete from ${nameOf(relation)}`),
    drop_relation: fn(["relation"], (relation) => {
      const type = find(relation)?.state.type;
      return type ? void query(`drop ${type} ${nameOf(relation)}`) : null;
    }),
    rename_relation: fn(["from_relation", "to_relation"], (from, to) => {
      if (isAbsent(from)) return null;
      const name = to instanceof Relation ? (to.state.identifier ?? "") : str(to);
      return void query(`alter ${find(from)?.state.type ?? "table"} ${nameOf(from)} rename to ${quoted(name)}`);
    }),
  };
}

const constant = (value: Value, names: string): Names =>
  Object.fromEntries(names.split(/\s+/).map((name) => [name, () => value]));

const constraintText = (constraint: Value, columns: string): string | null => {
  const part = (key: string): Value => (constraint instanceof Map ? (constraint.get(key) ?? null) : null);
  const [type, expression] = [str(part("type")), optionalText(part("expression")) ?? ""];
  const to = truthy(part("to"))
    ? `${str(part("to"))} (${iterate(part("to_columns") ?? [])
        .map(str)
        .join(", ")})`
    : "";
  if (type === "check") return expression ? `check (${expression})` : null;
  if (type === "custom") return expression || null;
  if (type === "foreign_key") return `${columns && `foreign key${columns} `}references ${to || expression}`;
  return `${type.replace("_", " ")}${columns} ${expression}`.trim();
};

const listAt = (owner: Value, key: string): readonly Value[] =>
  iterate((owner instanceof Map ? owner.get(key) : null) ?? []);

function modelConstraint(constraint: Value): string | null {
  const text = constraintText(constraint, ` (${listAt(constraint, "columns").map(str).join(", ")})`);
  const name = constraint instanceof Map ? constraint.get("name") : null;
  return text && truthy(name) ? `constraint ${str(name)} ${text}` : text;
}

function columnDefinition(column: Value): string {
  const part = (key: string): Value | undefined => (column instanceof Map ? column.get(key) : undefined);
  const name = truthy(part("quote")) ? quoted(str(part("name"))) : str(part("name"));
  const constraints = listAt(column, "constraints").map((each) => constraintText(each, ""));
  return [name, str(part("data_type")), ...constraints].filter(Boolean).join(" ");
}

/** Those that need no connection. */
function plainMethods(site: Site, namespace: Namespace): Names {
  const quote = (name: Value | undefined): string => quoted(str(name));
  const { profile, flags } = site;
  const flag = (name: string): Value =>
    hostObject("BehaviorFlag", { no_warn: flags.isOn(name) }, { key: +flags.isOn(name) });
  return {
    ...constant(false, "is_motherduck is_ducklake use_ducklake_table_workarounds uses_remote_temp_schema"),
    ...constant(false, "catalog_supports_native_partitioned_by"),
    ...constant(true, "catalog_supports_rename catalog_supports_drop_cascade catalog_supports_transactions"),
    ...constant(true, "catalog_rebuilds_indexes_on_alter catalog_supports_foreign_keys"),
    // ingot keeps no cache of relations, DuckDB's text has no length to widen, and a transaction is always open.
    ...constant("", "cache_added cache_dropped cache_renamed"),
    ...constant(null, "expand_target_column_types ensure_transaction"),
    ...copyMethods,
    dispatch: namespace.dispatch,
    Relation: relationClass(unquotedIn(site)),
    behavior: hostObject("Behavior", {}, { attribute: flag }),
    config: runtimeConfig(site),
    type: () => "duckdb",
    get_binding_char: () => "?",
    external_root: () => profile.externalRoot,
    disable_transactions: () => profile.value instanceof Map && truthy(profile.value.get("disable_transactions")),
    get_pseudocolumns_for_relation: () => [],
    valid_incremental_strategies: () => ["append", "delete+insert", "merge", "microbatch"],
    get_incremental_strategy_macro: fn(["model_context", "strategy"], (_, strategy) => {
      const name = `get_incremental_${str(strategy ?? "default").replace("+", "_")}_sql`;
      const macro = namespace.macro(name);
      if (macro) return macro;
      throw new TemplateFault(`There is no macro ${name}.`, "Define it, or choose another incremental_strategy.");
    }),
    quote: fn(["identifier"], quote),
    quote_as_configured: fn(["identifier", "quote_key"], (name, key) =>
      ["database", "schema", "identifier"].includes(str(key)) && !unquotedIn(site).some((part) => part === key)
        ? quote(name)
        : name,
    ),
    quote_seed_column: fn(["column", "quote_config"], (name, wanted) => (wanted === false ? name : quote(name))),
    escape_sql_string: fn(["value"], (text) => str(text).replaceAll("'", "''")),
    convert_datetimes_to_strs: fn(["table"], (table) => table),
    get_seed_file_path: fn(["model"], (model) =>
      posix.join(...["root_path", "original_file_path"].map((key) => str(model instanceof Map ? model.get(key) : ""))),
    ),
    convert_type: fn(["agate_table", "col_idx"], (table, at) => {
      const kind = table instanceof Table ? table.typeAt(Number(at)) : "Text";
      const types = { Integer: "integer", Number: "float8", Boolean: "boolean", Date: "date" };
      return own({ ...types, DateTime: "timestamp without time zone" }, kind) ?? "text";
    }),
    render_raw_columns_constraints: fn(["raw_columns"], (columns) =>
      (columns instanceof Map ? [...columns.values()] : []).map(columnDefinition),
    ),
    render_raw_model_constraints: fn(["raw_constraints"], (all) =>
      iterate(all).flatMap((each) => modelConstraint(each) ?? []),
    ),
    render_raw_model_constraint: fn(["raw_constraint"], (constraint = null) => modelConstraint(constraint)),
  };
}

/** `statement` and its kin keep each result under a name. */
function statementNames({ answer }: Database, isConnected: boolean): Names {
  const results = new Map<string, Value>();
  function store(name: Value | undefined, response: Value = null, given?: Value): string {
    const table = given instanceof Table ? given : new Table([], []);
    const data = table.cells.map((row) => tuple([...row]));
    results.set(str(name), new Map(Object.entries({ response, data, table })));
    return "";
  }
  return {
    run_query: fn(["sql"], (sql) => (isConnected ? answer(str(sql)).table : null)),
    statement: fn(["name", "fetch_result", "auto_begin", "language", "caller"], (name, fetch, _, language, caller) => {
      if (!isConnected) return "";
      if (!isAbsent(language) && language !== "sql")
        throw notSupported(
          `a statement in ${str(language)}`,
          "Give a Python model the table or incremental materialization.",
        );
      const { table } = answer(str(call(caller ?? null, [])));
      return store(name, responseOf(), truthy(fetch) ? table : null);
    }),
    noop_statement: fn(["name", "message", "code", "rows_affected", "res", "caller"], (name, ...rest) => {
      call(rest[4] ?? null, []);
      return store(name, responseOf(rest[0], rest[1], rest[2]), rest[3]);
    }),
    store_result: fn(["name", "response", "agate_table"], store),
    store_raw_result: fn(
      ["name", "message", "code", "rows_affected", "agate_table"],
      (name, message, code, rows, table) => store(name, responseOf(message, code, rows), table),
    ),
    load_result: fn(["name"], (name) => results.get(str(name))),
  };
}

const doneByMacros =
  "get_columns_in_relation create_schema drop_schema drop_relation truncate_relation rename_relation";

/** dbt does these through macros of the same names, which a project may replace. Its macro may in turn call dbt's. */
function replaceable(methods: Names, namespace: Namespace, connection: Connection | undefined): Names {
  const replaced = doneByMacros.split(" ").flatMap((name) => {
    const [macro, usual = null] = [connection && namespace.replacement(name), methods[name]];
    let isInside = false;
    const method: Callable = (args, keywords) => {
      if (!macro || isInside) return call(usual, args, keywords);
      isInside = true;
      try {
        return call(macro, args, keywords);
      } finally {
        isInside = false;
      }
    };
    return macro ? [[name, method] as const] : [];
  });
  return { ...methods, ...Object.fromEntries(replaced) };
}

/** dbt-duckdb has these too, for the use of its own materializations. */
const unsupportedMethods =
  /^(parse_index|store_relation|external_csv_\w+|foreign_key_dependents|existing_key_constraint_types|batch_id_for_model|get_temp_relation_path|get_catalog_integration|build_catalog_relation|get_partitions_metadata|standardize_grants_dict|(assert_)?valid_snapshot_target\w*|run_sql_for_tests)$/;

export function databaseNames(site: Site, namespace: Namespace, connection: Connection | undefined): Names {
  const database = databaseOf(site.profile, connection);
  const execute = fn(["sql", "auto_begin", "fetch", "limit"], (sql, _, fetch, limit) => {
    const { table } = database.answer(str(sql));
    const rows = table.cells.slice(0, isAbsent(limit) ? undefined : Number(limit));
    return tuple([
      responseOf(),
      !truthy(fetch) ? new Table([], []) : isAbsent(limit) ? table : new Table(table.names, rows),
    ]);
  });
  const connected: Names = {
    execute,
    add_query: fn(["sql", "auto_begin", "bindings"], (sql, _, bindings) => {
      if (truthy(bindings)) throw notSupported("bindings in adapter.add_query", "Write the values into the SQL.");
      database.query(str(sql));
      return tuple([null, null]);
    }),
    commit() {
      const commit = connection?.context.commit;
      if (commit) connection.wait(commit);
      return "";
    },
    warn_once: fn(["msg"], (message) => {
      const diagnostic = warning({ code: "template-warning", message: str(message), help: "", span: currentTag() });
      return void connection?.wait.once(() => connection.context.warn(diagnostic));
    }),
  };
  let methods: Names | undefined;
  function method(name: string): Value | undefined {
    // Packages dispatch in nearly every macro, and mostly need nothing else.
    if (name === "dispatch") return namespace.dispatch;
    methods ??= {
      ...plainMethods(site, namespace),
      ...connected,
      ...replaceable(catalogMethods(site, database), namespace, connection),
    };
    const missing: Callable = () => {
      if (connection) throw notSupported(`adapter.${name}`, "Do the same in SQL, with run_query.");
      return new Undefined(`adapter.${name}`);
    };
    return own(methods, name) ?? (unsupportedMethods.test(name) ? missing : undefined);
  }
  const loadRelation = fn(["relation"], database.find);
  return {
    ...statementNames(database, connection !== undefined),
    adapter: hostObject("adapter", {}, { attribute: method }),
    api: hostObject(
      "module",
      {},
      { attribute: (name) => (name === "Column" ? columnClass : name === "Relation" ? method(name) : undefined) },
    ),
    column: columnClass,
    load_relation: loadRelation,
    load_cached_relation: loadRelation,
  };
}
