/**
 * The last part of a seal, which describes the table's storage. That is settled only by a checkpoint, so a commit leaves
 * it open and the close fills it in. A seal that a killed run left open vouches for nothing.
 */

import type { TableName } from "../../core/relation.js";
import type { Database } from "../embedded/database.js";
import type { Session } from "../embedded/session.js";
import { type Catalog, tokenIn } from "./catalog.js";
import type { StampCache } from "./stamp-cache.js";
import { storageStamps } from "./storage.js";

export const SEPARATOR = "|";

/** A record whose table still has the token, the definition and the row count of its seal. */
export interface Sealed {
  readonly key: string;
  readonly table: TableName;
  readonly seal: string;
}

export class Stamps {
  /** By key: the records that hold for as long as this process has the lock, and whose seal lacks its stamp. */
  private readonly open = new Map<string, Sealed>();

  constructor(
    private readonly database: Database,
    private readonly catalog: Catalog,
    private readonly cache: StampCache,
  ) {}

  /** The seal to store with a record that is being committed. */
  begin({ key, table, seal }: Sealed): string {
    if (this.catalog.isAttached(table)) return seal;
    this.open.set(key, { key, table, seal: seal + SEPARATOR });
    return seal + SEPARATOR;
  }

  /** The keys of those whose values are as they were sealed. A seal that has no such part is trusted once, and then gets one. */
  async unchanged(session: Session, records: readonly Sealed[]): Promise<ReadonlySet<string>> {
    const own = records.filter(({ table }) => !this.catalog.isAttached(table));
    for (const each of own) if (!each.seal.includes(SEPARATOR)) this.open.set(each.key, each);
    const doubtful = own.filter(({ key, seal }) => this.open.get(key)?.seal !== seal);
    const stamps = await this.stampsOf(session, doubtful);
    const changed = new Set(
      doubtful.filter(({ table, seal }) => seal.split(SEPARATOR)[1] !== stamps.get(this.catalog.key(table))),
    );
    return new Set(records.flatMap((each) => (changed.has(each) ? [] : each.key)));
  }

  /** Gives `store` each open seal whose table or unmarked view is still there, with its stamp and its definition. */
  async finish(
    session: Session,
    store: (seals: readonly (Sealed & { readonly stamp: string; readonly definition: string })[]) => Promise<void>,
  ): Promise<void> {
    const open = [...this.open.values()];
    const entries = await this.catalog.find(
      session,
      open.map(({ table }) => table),
    );
    const standing = open.flatMap((each) => {
      const entry = entries.get(this.catalog.key(each.table));
      return entry && (entry.kind === "table" || !tokenIn(entry.comment)) ? { ...entry, ...each } : [];
    });
    if (standing.length === 0) return;
    await session.run("CHECKPOINT");
    const stamps = await this.stampsOf(
      session,
      standing.filter(({ kind }) => kind === "table"),
    );
    await store(standing.map((each) => ({ ...each, stamp: stamps.get(this.catalog.key(each.table)) ?? "" })));
    await session.run("CHECKPOINT");
    this.cache.write(stamps);
  }

  /** By catalog key. Taking a stamp costs more as a table grows, so a file that nobody has written is not asked again. */
  private async stampsOf(session: Session, records: readonly Sealed[]): Promise<ReadonlyMap<string, string>> {
    const known = records.length > 0 ? this.cache.read() : new Map<string, string>();
    const tables = records.flatMap(({ table }) =>
      known.has(this.catalog.key(table)) ? [] : { ...table, catalog: this.catalog.name },
    );
    if (tables.length === 0) return known;
    const taken = await storageStamps(session, this.database, tables);
    const stamps = new Map([
      ...known,
      ...tables.map((table, at) => [this.catalog.key(table), taken[at] ?? ""] as const),
    ]);
    this.cache.write(stamps);
    return stamps;
  }
}
