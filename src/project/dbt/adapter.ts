/** The names through which a template reaches the database. While a project is being read, they reach nothing. */
import type { RenderContext } from "../../core/model/body.js";
import type { TableInfo, TextResult } from "../../core/result.js";
import { quoted, textLiteral } from "../../core/token.js";
import { findNamed, typeText } from "../../core/types.js";
import {
  type Callable,
  call,
  fn,
  hostObject,
  own,
  str,
  TemplateFault,
  tuple,
  Undefined,
  type Value,
  type Wait,
} from "../jinja/index.js";
import type { Names } from "./builtins.js";
import type { Profile } from "./profile.js";
import { column, optionalText, Relation, tableAt } from "./relation.js";
import { answerOf } from "./result.js";

export interface Connection {
  readonly context: RenderContext;
  readonly wait: Wait;
}

export const notSupported = (feature: string, help: string): TemplateFault =>
  new TemplateFault(`ingot does not support ${feature}.`, help, "unsupported-feature");

const noRows: TextResult = { columns: [], rows: [] };
const response = hostObject("AdapterResponse", { code: "OK", rows_affected: null }, { text: () => "OK" });
const columnsIn = (info: Pick<TableInfo, "columns"> | undefined): Value[] =>
  info?.columns.map(({ name, type }) => column(name, typeText(type))) ?? [];

export function databaseNames(profile: Profile, dispatch: Callable, connection: Connection | undefined): Names {
  const query = (sql: string): TextResult => connection?.wait(() => connection.context.query(sql)) ?? noRows;
  const describe = ({ state }: Relation): TableInfo | undefined =>
    connection?.wait(() => connection.context.describe(tableAt(state, profile.home ?? "")));
  const shapeOf = (sql: string): TextResult => query(`select * from (\n${sql}\n) as _shape limit 0`);
  // A relation without a schema is a temporary table.
  const shapeOfRelation = (relation: Value | undefined): Pick<TableInfo, "columns"> | undefined =>
    relation instanceof Relation && relation.state.external === undefined && relation.state.schema !== undefined
      ? describe(relation)
      : shapeOf(`select * from ${str(relation)}`);
  const found = (relation: Value | undefined): Relation | null => {
    if (!(relation instanceof Relation)) return null;
    const type = describe(relation)?.kind;
    return type ? new Relation({ ...relation.state, type }) : null;
  };
  const schemaOf = (relation: Value | undefined): string =>
    str(relation instanceof Relation ? new Relation({ ...relation.state, identifier: undefined }) : relation);
  const running = (sql: (...args: (Value | undefined)[]) => string): Callable =>
    fn(["relation", "to_relation"], (...args) => void query(sql(...args)));

  const quote = fn(["identifier"], (name) => quoted(str(name)));
  const methods: Names = {
    dispatch,
    type: () => "duckdb",
    quote,
    quote_as_configured: quote,
    escape_sql_string: fn(["value"], (text) => str(text).replaceAll("'", "''")),
    external_root: () => profile.externalRoot,
    get_columns_in_relation: fn(["relation"], (relation) => columnsIn(shapeOfRelation(relation))),
    get_column_schema_from_query: fn(["sql"], (sql) => columnsIn(shapeOf(str(sql)))),
    get_relation: fn(["database", "schema", "identifier"], (...given) => {
      const [database = profile.database, schema, identifier] = given.map(optionalText);
      return found(new Relation({ database, schema, identifier }));
    }),
    execute: fn(["sql"], (sql) => tuple([response, answerOf(query(str(sql))).table])),
    create_schema: running((relation) => `create schema if not exists ${schemaOf(relation)}`),
    drop_schema: running((relation) => `drop schema if exists ${schemaOf(relation)} cascade`),
    truncate_relation: running((relation) => `delete from ${str(relation)}`),
    drop_relation: fn(["relation"], (relation) => {
      const type = found(relation)?.state.type;
      return type ? void query(`drop ${type} ${str(relation)}`) : null;
    }),
    rename_relation: running(
      (from, to) =>
        `alter ${found(from)?.state.type} ${str(from)} rename to ${quoted(to instanceof Relation ? (to.state.identifier ?? "") : str(to))}`,
    ),
    check_schema_exists: fn(
      ["database", "schema"],
      (_, schema) =>
        query(`from information_schema.schemata where lower(schema_name) = lower(${textLiteral(str(schema))})`).rows
          .length > 0,
    ),
    location_exists: fn(["location"], (path) => query(`from glob(${textLiteral(str(path))}) limit 1`).rows.length > 0),
    get_missing_columns: fn(["from_relation", "to_relation"], (from, to) => {
      const held = shapeOfRelation(to)?.columns ?? [];
      return columnsIn({ columns: shapeOfRelation(from)?.columns.filter(({ name }) => !findNamed(held, name)) ?? [] });
    }),
    warn_once: () => "",
    commit: () => "",
  };
  const missing =
    (name: string): Callable =>
    () => {
      if (connection) throw notSupported(`adapter.${name}`, "Do the same in SQL, with run_query.");
      return new Undefined(`adapter.${name}`);
    };

  const results = new Map<string, Value>();
  const loadRelation = fn(["relation"], found);
  return {
    adapter: hostObject("adapter", {}, { attribute: (name) => own(methods, name) ?? missing(name) }),
    load_relation: loadRelation,
    load_cached_relation: loadRelation,
    run_query: fn(["sql"], (sql) => (connection ? answerOf(query(str(sql))).table : null)),
    statement: fn(["name", "fetch_result", "auto_begin", "language", "caller"], (name, ...rest) => {
      if (!connection) return "";
      const { table, data } = answerOf(query(str(call(rest[3] ?? null, []))));
      results.set(str(name), new Map(Object.entries({ table, data, response })));
      return "";
    }),
    load_result: fn(["name"], (name) => results.get(str(name))),
  };
}
