/** The empty in-memory database that parses SQL and binds expressions. It runs nothing of the user's. */
import type { DuckDBConnection, DuckDBInstance, DuckDBValue } from "@duckdb/node-api";
import { memoized } from "../../core/memo.js";
import type { Field } from "../../core/types.js";
import { connect, openInstance } from "./connect.js";
import { fromDuckType } from "./types.js";

/** The binder's own account of why it turned a query down. */
export interface Rejection {
  readonly exception_type: string;
  readonly exception_message: string;
  readonly error_subtype?: string;
  /** The name nearest to an unknown one, or the overloads of a function. */
  readonly candidates?: string;
  readonly call?: string;
  /** `[byte,length]`. */
  readonly location?: string;
  /** Of what is unknown: its name, and whether it was to be a "Type" or some kind of function. */
  readonly name?: string;
  readonly type?: string;
}

export type Described = { readonly columns: readonly Field[] } | { readonly rejection: Rejection };

export interface Scratch {
  rows(sql: string, argument: string): Promise<DuckDBValue[][]>;
  /** Binds a query without running it. */
  describe(sql: string): Promise<Described>;
  close(): void;
}

async function open(): Promise<{ readonly instance: DuckDBInstance; readonly connection: DuckDBConnection }> {
  const instance = await openInstance(":memory:", {
    threads: "1",
    enable_external_access: "false",
    autoload_known_extensions: "false",
  });
  const connection = await connect(instance);
  await connection.run("SET errors_as_json = true; PRAGMA disable_optimizer");
  return { instance, connection };
}

/** The database starts with the first question, so a project that is compiled already never pays for it. */
export function createScratch(): Scratch {
  let opened: Awaited<ReturnType<typeof open>> | undefined;

  // A connection takes one statement at a time.
  let last: Promise<unknown> = Promise.resolve();
  function inTurn<T>(work: (connection: DuckDBConnection) => Promise<T>): Promise<T> {
    const turn = async (): Promise<T> => {
      opened ??= await open();
      return work(opened.connection);
    };
    const result = last.then(turn, turn);
    last = result;
    return result;
  }

  async function describe(connection: DuckDBConnection, sql: string): Promise<Described> {
    try {
      const statement = await connection.prepare(sql);
      const columns = Array.from({ length: statement.columnCount }, (_, at) => ({
        name: statement.columnName(at),
        type: fromDuckType(statement.columnType(at)),
      }));
      statement.destroySync();
      return { columns };
    } catch (error) {
      const json = error instanceof Error ? error.message.indexOf('{"') : -1;
      if (json < 0) throw error;
      return { rejection: JSON.parse((error as Error).message.slice(json)) };
    }
  }

  return {
    rows: (sql, argument) => inTurn(async (connection) => (await connection.runAndReadAll(sql, [argument])).getRows()),
    describe: memoized((sql) => inTurn((connection) => describe(connection, sql))),
    close() {
      opened?.connection.closeSync();
      opened?.instance.closeSync();
    },
  };
}
