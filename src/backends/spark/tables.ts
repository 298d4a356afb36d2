import { type TableName, tableKey } from "../../core/relation.js";
import type { Write } from "../../core/write.js";
import { creates } from "../../core/write.js";
import {
  createSchema,
  quoteSchema,
  type Shape,
  tablesToDescribe,
  writeStatements,
} from "../../dialects/spark/statements.js";
import { describeTable } from "./catalog.js";
import type { Runner } from "./pool.js";

/** Writes tables, and remembers enough of the catalog to say what a write would send. */
export class Tables {
  private readonly lastSeen = new Map<string, Shape | undefined>();
  private readonly schemas = new Map<string, Promise<unknown>>();

  async describe(runner: Runner, table: TableName): Promise<Shape | undefined> {
    const shape = await describeTable(runner, table);
    this.lastSeen.set(tableKey(table), shape);
    return shape;
  }

  statements(write: Write): readonly string[] {
    return writeStatements(write, (table) => this.lastSeen.get(tableKey(table)));
  }

  async write(runner: Runner, write: Write): Promise<void> {
    for (const table of tablesToDescribe(write)) await this.describe(runner, table);
    const statements = this.statements(write);
    if (creates(write) && !this.lastSeen.get(tableKey(write.table))) await this.ensureSchema(runner, write.table);
    for (const statement of statements) await runner.run(statement);
  }

  /** Two statements that create one schema at once can fail, so there is only ever one. */
  ensureSchema(runner: Runner, place: Pick<TableName, "catalog" | "schema">): Promise<unknown> {
    const key = quoteSchema(place).toLowerCase();
    const created =
      this.schemas.get(key) ??
      runner.run(createSchema(place)).catch((error) => {
        this.schemas.delete(key);
        throw error;
      });
    this.schemas.set(key, created);
    return created;
  }

  forgetSchemas(): void {
    this.schemas.clear();
  }
}
