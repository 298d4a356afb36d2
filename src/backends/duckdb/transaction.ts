import { outputsOf } from "../../core/ir/build.js";
import type { Write } from "../../core/plan/write.js";
import { creates } from "../../core/plan/write.js";
import type { TableName } from "../../core/relation.js";
import { isTemporary } from "../../dialects/duckdb/statements.js";
import type { Reader, StateRecord, Transaction } from "../backend.js";
import { statementsFor } from "../embedded/localize.js";
import type { Print } from "../embedded/reader.js";
import type { Session } from "../embedded/session.js";
import { stageBatches, stageSql } from "../embedded/staging.js";
import { type CatalogCache, CatalogChanges } from "./catalog-cache.js";
import { Inserts } from "./inserts.js";
import type { Schemas } from "./schemas.js";
import type { Stamps } from "./stamps.js";
import { saveState, sealTables } from "./state.js";

export interface TransactionContext {
  readonly session: Session;
  /** Says that the session may now hold temporary tables, settings or an open result. */
  soil(): void;
  /** Reads on that session. */
  readonly reader: Reader;
  readonly cache: CatalogCache;
  readonly stamps: Stamps;
  /** Absent when the database is open only for reading. */
  readonly schemas: Schemas | undefined;
  readonly print: Print;
  /** Gives the write as this session can run it. */
  prepare(write: Write): Promise<Write>;
}

/** BEGIN waits for the first change, so that the schema it needs can be created before the snapshot is taken. */
export async function runTransaction<T>(
  context: TransactionContext,
  work: (transaction: Transaction) => Promise<T>,
): Promise<T> {
  const { session, cache, schemas } = context;
  const { catalog } = cache;
  const changes = new CatalogChanges(cache, session);
  const records = new Map<string, StateRecord | undefined>();
  const written = new Map<string, TableName>();
  const inserts = new Inserts(session);
  let begun: Promise<void> | undefined;
  let scripts: Promise<void> | undefined;
  let endTurn: (() => void) | undefined;

  const begin = (table: TableName | undefined, { takeTurn } = { takeTurn: false }): Promise<void> => {
    begun ??= (async () => {
      await schemas?.prepare(table);
      if (takeTurn) endTurn = await schemas?.takeTurn();
      changes.begin();
      await session.run("BEGIN");
    })();
    return begun;
  };

  /** Seals are taken last, so that they include what hooks did to the tables. */
  const commit = async (): Promise<void> => {
    const described = [...records.values()].flatMap((record) => record?.table ?? []);
    const seals = await sealTables(
      session,
      catalog,
      changes,
      [...records.values()].flatMap((record) => record ?? []),
    );
    // One transaction can change only one database. Should the state not follow, the old one is merely out of date.
    if ([...written.values(), ...described].some((table) => catalog.isAttached(table)))
      await session.run("COMMIT; BEGIN");
    await saveState(session, catalog, { records, seals, stamps: context.stamps, written: [...written.values()] });
    await session.run("COMMIT");
    for (const table of written.values()) schemas?.keep(table);
    if (scripts) schemas?.forget();
  };

  const transaction: Transaction = {
    ...context.reader,
    async write(write) {
      if (isTemporary(write.table)) context.soil();
      const prepared = await context.prepare(write);
      await begin(write.kind === "drop" ? undefined : write.table);
      const existing = creates(write) || write.kind === "drop" ? await changes.lookup.entry(write.table) : undefined;
      if (write.kind === "drop" && !existing) return;
      const key = catalog.key(write.table);
      await changes.write(write, async () => {
        for (const statement of statementsFor(prepared, catalog, existing?.kind)) await inserts.run(key, statement);
      });
      written.set(key, write.table);
    },
    batches(query) {
      context.soil();
      return context.reader.batches(query);
    },
    async stage(query) {
      context.soil();
      return stageSql(session, await context.print(query, session), outputsOf(query));
    },
    stageBatches(columns, batches) {
      context.soil();
      return stageBatches(session, columns, batches);
    },
    async script(sql, { isBareInsert = false } = {}) {
      context.soil();
      // Which schemas follow a script is not known yet, so this transaction gets to create them alone.
      await begin(undefined, { takeTurn: true });
      scripts ??= cache.beforeScripts();
      await scripts;
      return inserts.runScript(sql, isBareInsert);
    },
    async commitSoFar() {
      if (begun) await session.run("COMMIT; BEGIN");
    },
    async putState(key, record) {
      await begin(undefined);
      records.set(key, record);
    },
  };

  try {
    const result = await work(transaction);
    if (begun) await cache.commit(changes, commit);
    return result;
  } catch (error) {
    if (begun) await session.rollBack();
    cache.abandon(changes);
    throw error;
  } finally {
    if (scripts) cache.afterScripts();
    endTurn?.();
  }
}
