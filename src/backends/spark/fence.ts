/**
 * A writer that was paused past its lease must not commit once another has taken over. Wherever the pause falls, one
 * of three things stops it: it sends nothing before it knows its lease to be good; a statement that was on its way
 * names the lock's view, which is gone; and one that the server had begun conflicts with the new writer's fence.
 */

import PQueue from "p-queue";
import type { DiagnosticCode } from "../../core/codes.js";
import { hasCode } from "../../core/diagnostic.js";
import { boolean, derived, or, scan, selectAll } from "../../core/ir/build.js";
import type { Query } from "../../core/ir/nodes.js";
import { type TableName, tableKey } from "../../core/relation.js";
import { types } from "../../core/types.js";
import { quoteTable } from "../../dialects/spark/quote.js";
import { printProperties } from "../../dialects/spark/table-options.js";
import { Pins } from "../pins.js";
import { errorClassOf, isStatementFailure } from "./errors.js";
import { stateTable } from "./home.js";
import { type Lease, leaseLost } from "./lease.js";
import { occupantOf } from "./occupants.js";
import { LOOKUPS_AT_ONCE, type Runner } from "./pool.js";
import { Seals } from "./seals.js";
import { StateStore } from "./state.js";

/** How many tables are announced before their turn, which saves each a statement. */
const AHEAD = 8;

export function underLease(runner: Runner, lease: Lease | undefined): Runner {
  if (!lease) return runner;
  return {
    ...runner,
    async run(sql) {
      await lease.assure();
      return runner.run(sql).catch(async (error: Error) => {
        // A statement that was fenced out fails with a conflict.
        if (isStatementFailure(error)) await lease.assure();
        const isOusted = errorClassOf(error) === "TABLE_OR_VIEW_NOT_FOUND" && error.message.includes(lease.view.name);
        throw isOusted ? leaseLost() : error;
      });
    },
  };
}

/** The same rows while the view is there. Spark looks it up, and then plans the query without the condition. */
export function needing(view: TableName, query: Query): Query {
  const lock = selectAll(scan(view, [{ name: "one", type: types.INTEGER }]));
  const exists = { kind: "exists", query: lock, type: types.BOOLEAN, span: query.span } as const;
  return selectAll(derived(query, "_locked"), or([boolean(true), exists]));
}

/**
 * For the state and for those announced tables that are still ingot's. A change of a table's metadata fails every
 * transaction that began before it, a blind append too.
 */
export async function fence(runner: Runner, home: string, announced: readonly TableName[]): Promise<void> {
  const properties = printProperties({ "ingot.fence": String(Date.now()) });
  const touch = (table: TableName): Promise<unknown> =>
    runner.run(`ALTER TABLE ${quoteTable(table)} SET ${properties}`);
  const seals = new Seals(runner, "", new Pins());
  const state = new StateStore(runner, stateTable(home), undefined, seals);
  async function touchIfOurs(table: TableName): Promise<void> {
    const occupant = await occupantOf({ runner, state, seals }, table);
    if (occupant?.kind === "table" && occupant.mark) await touch(table);
  }
  // A table that Spark will not alter is none that this writer can write, and must not bar it from all the others.
  const unlessRefused = (work: Promise<unknown>): Promise<unknown> =>
    work.catch((error) => isStatementFailure(error) || Promise.reject(error));
  const tables = new Map(announced.map((table) => [tableKey(table), table]));
  await new PQueue({ concurrency: LOOKUPS_AT_ONCE }).addAll([
    () => unlessRefused(touch(stateTable(home))),
    ...[...tables.values()].map((table) => () => unlessRefused(touchIfOurs(table))),
  ]);
}

/** The server may still be running a statement that ended so. */
const UNSETTLED: readonly DiagnosticCode[] = ["spark-connection-lost", "spark-timeout", "cancelled"];

/** Keeps the lock's view saying which tables are being written, so that a writer that takes over fences only those. */
export class Announcer {
  private readonly writing = new Set<{ readonly table: TableName }>();
  private readonly begun = new Set<string>();
  private announced = new Set<string>();
  private announcing: Promise<void> = Promise.resolve();

  /** `likely` gives the tables that may well be written too. */
  constructor(
    private readonly lease: Lease,
    private readonly likely: () => readonly TableName[],
  ) {}

  async during<T>(table: TableName, write: () => Promise<T>): Promise<T> {
    const entry = { table };
    this.writing.add(entry);
    this.begun.add(tableKey(table));
    try {
      if (!this.announced.has(tableKey(table))) this.announce();
      await this.announcing;
      const result = await write();
      this.writing.delete(entry);
      return result;
    } catch (error) {
      if (!hasCode(error, ...UNSETTLED)) this.writing.delete(entry);
      throw error;
    }
  }

  /** Gives up the lease in such a way that the next writer fences out any write whose end is not known. */
  leave(): Promise<void> {
    return this.writing.size > 0 ? this.lease.abandon() : this.lease.release();
  }

  private announce(): void {
    const ahead = this.likely().filter((table) => !this.begun.has(tableKey(table)));
    const tables = [...[...this.writing].map(({ table }) => table), ...ahead.slice(0, AHEAD)];
    this.announced = new Set(tables.map(tableKey));
    this.announcing = this.lease.announce(tables).catch((error) => {
      this.announced.clear();
      throw error;
    });
  }
}
