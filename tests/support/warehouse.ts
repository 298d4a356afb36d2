/** A target, as a client other than ingot reaches it. */
import { join } from "node:path";
import { vi } from "vitest";
import { Session } from "../../src/backends/embedded/session.js";
import { failure } from "../../src/core/diagnostic.js";
import { duck } from "./cli.js";

export interface Warehouse {
  readonly dialect: "duckdb" | "spark";
  readonly schema: string;
  /** Its entry under `targets`. */
  readonly target: string;
  /** What follows the columns of a CREATE TABLE. */
  readonly tableFormat: string;
  /** Runs statements in its schema, and gives the rows of the last. */
  execute(dir: string, ...statements: string[]): Promise<readonly (readonly unknown[])[]>;
  /** Makes the statements of ingot's that `chosen` picks fail, until the returned function is called. */
  fail(chosen: (sql: string) => boolean): () => void;
}

export function failing(prototype: object, methods: string[], chosen: (sql: string) => boolean): () => void {
  const spies = methods.map((method) => {
    const send = prototype[method];
    return vi.spyOn(prototype, method).mockImplementation(function (sql, ...rest) {
      if (!chosen(sql)) return send.call(this, sql, ...rest);
      return Promise.reject(failure({ code: "injected", message: "An injected failure." }));
    });
  });
  return () => {
    for (const spy of spies) spy.mockRestore();
  };
}

export const duckDbWarehouse = (): Warehouse => ({
  dialect: "duckdb",
  schema: "main",
  target: "{type: duckdb, database: dev.duckdb}",
  tableFormat: "",
  execute: async (dir, ...statements) => (await duck(join(dir, "dev.duckdb"), statements.join(";"))).map(Object.values),
  fail: (chosen) => failing(Session.prototype, ["run", "texts"], chosen),
});
