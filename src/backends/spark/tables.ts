import { outputsOf } from "../../core/ir/build.js";
import type { Query } from "../../core/ir/nodes.js";
import type { Write } from "../../core/plan/write.js";
import { creates } from "../../core/plan/write.js";
import { homeFor, type TableName, tableKey } from "../../core/relation.js";
import { sameType } from "../../core/types.js";
import { markIn } from "../../dialects/spark/mark.js";
import {
  createSchema,
  questionBefore,
  quoteSchema,
  tablesToDescribe,
  writeStatements,
  writesOnlyRows,
} from "../../dialects/spark/statements.js";
import { withIntervals } from "../../dialects/spark/types.js";
import { chosenProperties, type Described, describeTable } from "./catalog.js";
import { type Head, orderOf } from "./history.js";
import type { Runner } from "./pool.js";

export type Facts = Pick<Head, "location" | "order">;

/** Writes tables, and remembers enough of the catalog to say what a write would send. */
export class Tables {
  private readonly lastSeen = new Map<string, Described | undefined>();
  private readonly schemas = new Map<string, Promise<unknown>>();

  /** `isRecorded` tells whether ingot has ever written a table of that name. */
  constructor(
    private readonly project: string | undefined,
    private readonly targetSchema: string,
    private readonly isRecorded: (table: TableName) => Promise<boolean>,
  ) {}

  async describe(runner: Runner, table: TableName): Promise<Described | undefined> {
    const found = await describeTable(runner, table);
    const shape = found && (await this.withUnnotedIntervals(table, found));
    this.lastSeen.set(tableKey(table), shape);
    return shape;
  }

  /** What it was when it was last described, which may be out of date. */
  async recall(runner: Runner, table: TableName): Promise<Described | undefined> {
    return this.lastSeen.get(tableKey(table)) ?? this.describe(runner, table);
  }

  /** A table of ours that has no mark has no notes for its INTERVAL columns either. */
  private async withUnnotedIntervals(table: TableName, shape: Described): Promise<Described> {
    if (markIn(shape.properties, table) || shape.columns.every(({ type }) => sameType(withIntervals(type), type)))
      return shape;
    const columns = shape.columns.map(({ name, type }) => ({ name, type: withIntervals(type) }));
    return (await this.isRecorded(table)) ? { ...shape, columns } : shape;
  }

  statements(write: Write): readonly string[] {
    return writeStatements(write, (table) => this.lastSeen.get(tableKey(table)), this.project);
  }

  /**
   * Takes what is known of the table, and gives what is known of it afterwards. That has a location only if the write
   * made one commit there.
   */
  async write(runner: Runner, write: Write, known?: Facts, guard = (rows: Query): Query => rows): Promise<Facts> {
    const shapes = new Map<string, Described | undefined>();
    const order = "query" in write ? orderOf(outputsOf(write.query)) : undefined;
    // Rows that go by position need the table's shape only for the order of its columns.
    const isInOrder = writesOnlyRows(write) && known?.order === order && known?.location !== undefined;
    for (const table of isInOrder ? [] : tablesToDescribe(write))
      shapes.set(tableKey(table), await this.describe(runner, table));
    const key = tableKey(write.table);
    const old = shapes.get(key);
    const staysItsKind = write.kind === "view" ? old?.kind === "view" : old?.isDelta;
    if (old && staysItsKind && (creates(write) || write.kind === "alter"))
      shapes.set(key, { ...old, chosen: await chosenProperties(runner, write.table, old) });
    const question = questionBefore(write, this.lastSeen.get(key));
    const bounds = question?.read((await runner.run(question.sql)).rows[0] ?? []);
    const sending = { bounds, guard, home: homeFor(write.table, this.targetSchema) };
    const statements = writeStatements(write, (table) => shapes.get(tableKey(table)), this.project, sending);
    if (creates(write) && !old) await this.ensureSchema(runner, write.table);
    for (const statement of statements) await runner.run(statement);
    if (write.kind === "replace-table") return { location: old?.isDelta ? old.location : undefined, order };
    if (!writesOnlyRows(write)) return {};
    return old ? { location: old.location, order: orderOf(old.columns) } : { ...known };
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

  forgetShapes(): void {
    this.lastSeen.clear();
  }

  forgetSchemas(): void {
    this.schemas.clear();
  }
}
