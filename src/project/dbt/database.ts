/** What a template can ask of the target. While a project is being read there is no connection, and no answer. */
import { IngotError } from "../../core/diagnostic.js";
import type { RenderContext } from "../../core/model/body.js";
import type { TableInfo, TextResult } from "../../core/result.js";
import type { Field } from "../../core/types.js";
import { str, type Value, type Wait } from "../jinja/index.js";
import type { Profile } from "./profile.js";
import { Relation, tableAt } from "./relation.js";
import { type Answer, answerOf } from "./result.js";

export interface Connection {
  readonly context: RenderContext;
  readonly wait: Wait;
}

export interface Database {
  query(sql: string): TextResult;
  answer(sql: string): Answer;
  /** The same relation with its type, if it exists. */
  find(relation: Value | undefined): Relation | null;
  columnsOf(relation: Value | undefined): readonly Field[];
  columnsOfQuery(sql: string): readonly Field[];
}

const noRows: TextResult = { columns: [], rows: [] };

export function databaseOf(profile: Profile, connection: Connection | undefined): Database {
  /** Each request replays the template, so a table is described again only after a statement that may change it. */
  const described = new Map<string, TableInfo | undefined>();
  const read = (sql: string): TextResult => connection?.wait(() => connection.context.query(sql), sql) ?? noRows;
  const query = (sql: string): TextResult => {
    described.clear();
    return read(sql);
  };
  const columnsOfQuery = (sql: string): readonly Field[] =>
    read(`select * from (\n${sql.replace(/;\s*$/, "")}\n) as _shape limit 0`).columns;

  /** For a name that only DuckDB can resolve: that of a temporary table, a file or a table function. */
  function probe(name: string): TableInfo | undefined {
    try {
      return connection && { kind: "table", columns: columnsOfQuery(`select * from ${name}`) };
    } catch (error) {
      if (error instanceof IngotError && /does not exist/i.test(error.message)) return undefined;
      throw error;
    }
  }
  function describe({ state }: Relation): TableInfo | undefined {
    const table = tableAt({ ...state, schema: state.schema ?? "main" }, profile.home ?? "");
    const key = JSON.stringify(table);
    if (!described.has(key))
      described.set(
        key,
        connection?.wait(() => connection.context.describe(table), key),
      );
    return described.get(key);
  }
  /** Asked of the catalog, since a statement that fails may end the transaction. */
  function temporary({ state }: Relation): TableInfo["kind"] | undefined {
    if (state.schema !== undefined) return undefined;
    const name = (state.identifier ?? "").toLowerCase();
    const { rows } = read("select table_name, table_type from information_schema.tables where table_catalog = 'temp'");
    const found = rows.find(([table]) => table?.toLowerCase() === name);
    return found && (found[1] === "VIEW" ? "view" : "table");
  }

  const print = (text: string): void => connection?.wait.once(() => connection.context.show?.(text, "print"), text);
  return {
    query,
    columnsOfQuery,
    answer: (sql) => answerOf(query(sql), print),
    find(relation) {
      if (!(relation instanceof Relation)) return null;
      const type = temporary(relation) ?? describe(relation)?.kind;
      return type ? new Relation({ ...relation.state, type }) : null;
    },
    columnsOf(relation) {
      const isTable = relation instanceof Relation && relation.state.external === undefined && !temporary(relation);
      return (isTable ? describe(relation) : probe(str(relation)))?.columns ?? [];
    },
  };
}
