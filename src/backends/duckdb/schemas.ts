/**
 * Two open transactions that create one schema conflict, and a transaction cannot see a schema that was created after
 * it began. So schemas are created beforehand, one caller at a time, in transactions of their own.
 */

import { quoteName } from "../../core/quote.js";
import { companionTable, type TableName } from "../../core/relation.js";
import { sameName } from "../../core/types.js";
import { createSchema } from "../../dialects/duckdb/statements.js";
import type { SessionPool } from "../embedded/session.js";
import type { Catalog } from "./catalog.js";
import type { CatalogCache } from "./catalog-cache.js";
import { createStateTable, stateTable } from "./state.js";

export class Schemas {
  private turn: Promise<void> = Promise.resolve();
  /** Keys of the schemas that are known to be there. */
  private readonly ready = new Set<string>();
  /** Created only in case a transaction would need them. */
  private readonly spare = new Map<string, TableName>();

  private readonly catalog: Catalog;

  constructor(
    private readonly pool: SessionPool,
    private readonly cache: CatalogCache,
  ) {
    this.catalog = cache.catalog;
  }

  /** Until the returned function is called, nobody else creates a schema. */
  async takeTurn(): Promise<() => void> {
    const previous = this.turn;
    let done = (): void => undefined;
    this.turn = new Promise((resolve) => {
      done = resolve;
    });
    await previous;
    return done;
  }

  /** Makes ready what a transaction that begins on this table may write: its schema, its companions' and the state. */
  async prepare(table: TableName | undefined): Promise<void> {
    const wanted = [...(table ? family(table) : []), stateTable];
    if (wanted.every((each) => this.ready.has(this.key(each)))) return;
    const done = await this.takeTurn();
    try {
      const missing = wanted.filter((each) => !this.ready.has(this.key(each)));
      if (missing.length === 0) return;
      await this.pool.fresh(async (session) => {
        const present = new Set(
          (await this.catalog.schemas(session)).map((schema) => this.key({ ...stateTable, schema })),
        );
        const statements = (tables: readonly TableName[]): string[] =>
          tables.filter((each) => !present.has(this.key(each))).map((each) => createSchema(this.catalog.qualify(each)));
        const own = statements(missing.filter((each) => !this.catalog.isAttached(each)));
        const attached = statements(missing.filter((each) => this.catalog.isAttached(each)));
        const lacksState = missing.includes(stateTable) && !(await this.cache.on(session).entry(stateTable));
        const state = lacksState ? [createStateTable(this.catalog)] : [];
        await session.run(["BEGIN", ...own, ...state, "COMMIT", ...attached].join(";\n")).finally(() => {
          if (lacksState) this.cache.forget();
        });
        for (const each of missing) {
          this.ready.add(this.key(each));
          if (each !== stateTable && !present.has(this.key(each)) && !this.catalog.isAttached(each))
            this.spare.set(this.key(each), each);
        }
      });
    } finally {
      done();
    }
  }

  /** A committed table lives there. */
  keep(table: TableName): void {
    this.spare.delete(this.key(table));
  }

  /** After statements that may have dropped any schema. */
  forget(): void {
    this.ready.clear();
  }

  async drop(schema: string): Promise<void> {
    const done = await this.takeTurn();
    try {
      await this.pool.use((session) => session.run(`${this.dropStatement(schema)} CASCADE`));
    } finally {
      this.forget();
      this.cache.forget();
      done();
    }
  }

  isSpare(schema: string): boolean {
    return this.spare.has(this.key({ ...stateTable, schema }));
  }

  /** Without CASCADE, a schema that a hook has put to use stays. */
  dropSpareStatements(): string[] {
    return [...this.spare.values()].map(({ schema }) => this.dropStatement(schema));
  }

  private dropStatement(schema: string): string {
    // Here alone DuckDB finds `a.a` ambiguous, and `a` clear.
    const path = sameName(schema, this.catalog.name) ? [schema] : [this.catalog.name, schema];
    return `DROP SCHEMA IF EXISTS ${path.map(quoteName).join(".")}`;
  }

  private key(table: TableName): string {
    return this.catalog.key({ ...table, name: "" });
  }
}

/** The table, and one in the schema of its companions or of its owner. */
function family(table: TableName): TableName[] {
  const suffix = companionTable({ ...table, schema: "" }, "").schema;
  const owner = table.schema.endsWith(suffix) ? { ...table, schema: table.schema.slice(0, -suffix.length) } : table;
  return [owner, companionTable(owner, "")];
}
