import { setMaxListeners } from "node:events";
import { existsSync } from "node:fs";
import { basename } from "node:path";
import { hasCode } from "../../core/diagnostic.js";
import { lazy } from "../../core/lazy.js";
import type { DuckDbTarget } from "../../core/model/target.js";
import { quoteTable } from "../../core/quote.js";
import type { Relation } from "../../core/relation.js";
import type { TableInfo } from "../../core/result.js";
import { withCollations } from "../../dialects/duckdb/collations.js";
import { printQuery } from "../../dialects/duckdb/print.js";
import type { Backend, OpenOptions, Reader } from "../backend.js";
import { type DatabaseOptions, openDatabase } from "../embedded/database.js";
import { hashName } from "../embedded/fingerprint.js";
import { localize, statementsFor } from "../embedded/localize.js";
import { type Print, queryReader } from "../embedded/reader.js";
import { onlySession, type Session, SessionPool, type Sessions } from "../embedded/session.js";
import { OUTGROWN_STORAGE, withStorageAdvice } from "../embedded/storage-version.js";
import { InPlace } from "../in-place/sources.js";
import { Catalog, type Lookup } from "./catalog.js";
import { CatalogCache } from "./catalog-cache.js";
import { checkPublishing, publish } from "./published.js";
import { Schemas } from "./schemas.js";
import { StampCache } from "./stamp-cache.js";
import { Stamps } from "./stamps.js";
import { closeSeals, occupantsOf, readState } from "./state.js";
import { runTransaction } from "./transaction.js";
import { unlockable } from "./unlocking.js";

/** A database that is not there yet is read as an empty one in memory, but statements are printed for the file. */
async function catalogOf({ database }: DuckDbTarget, session: Session): Promise<Catalog> {
  if (database !== ":memory:" && !existsSync(database)) return new Catalog(basename(database).split(".")[0] ?? "");
  const [row] = await session.texts("SELECT current_database()");
  return new Catalog(row?.[0] ?? "");
}

function waysRound({ name, publish: copy }: DuckDbTarget, { access }: OpenOptions): DatabaseOptions["waysRound"] {
  const toPublish = ` To read during runs, give target ${name} \`publish: readers.duckdb\` in ingot.yml, and open that copy.`;
  const forReading = copy === undefined ? toPublish : ` Or read the published copy, with --database ${copy}.`;
  return {
    forIngot: access === "read" ? forReading : "",
    forOthers: copy === undefined ? toPublish : ` Let it read the published copy, ${copy}, which holds no run up.`,
  };
}

/** The database from one opening to its close. */
interface Opening extends Backend {
  readonly isClosed: boolean;
  /** A statement has failed for want of a newer storage version, which the next opening is to give the file. */
  readonly isOutgrown: boolean;
  /** With `copy`, it publishes there before it lets go of the lock. */
  close(copy?: string): Promise<void>;
}

export async function openDuckDb(target: DuckDbTarget, options: OpenOptions): Promise<Backend> {
  if (options.access === "read" || target.database === ":memory:") return openOnce(target, options);
  await checkPublishing(target);
  let latest = await openOnce(target, options);
  async function reopen(): Promise<Backend> {
    latest = await openOnce(target, { ...options, raisesStorage: latest.isOutgrown });
    return latest;
  }
  async function end(): Promise<void> {
    if (latest.isOutgrown || options.signal?.aborted) await latest.close();
    // Readers are better served by the last copy than by half a run.
    if (options.signal?.aborted) return;
    if (latest.isClosed && (latest.isOutgrown || target.publish !== undefined)) await reopen();
    await latest.close(target.publish);
  }
  return { ...unlockable(latest, reopen), close: lazy(end) };
}

async function openOnce(target: DuckDbTarget, options: DatabaseOptions): Promise<Opening> {
  const database = await openDatabase(target, { ...options, waysRound: waysRound(target, options) });
  // Every running statement listens to it.
  if (options.signal) setMaxListeners(0, options.signal);
  const pool = new SessionPool(database.instance, options.signal, target.sessionSettings);
  // Opening and closing go on even after a cancel.
  const chores = new SessionPool(database.instance, undefined);
  const catalog = await chores.use((session) => catalogOf(target, session));
  const cache = new CatalogCache(catalog, pool, options.access === "write");
  const schemas = new Schemas(pool, cache);
  const stamps = new Stamps(database, catalog, new StampCache(options.root, target.database));
  const sources = new InPlace(pool, options);
  const print: Print = async (query, session) => printQuery(localize(await sources.expand(session, query), catalog));
  /** What `describe` last saw under each name. */
  const kinds = new Map<string, TableInfo["kind"] | undefined>();
  let [isClosed, isOutgrown] = [false, false];

  async function versionOf(): Promise<string> {
    const sql = "SELECT tags['storage_version'] FROM duckdb_databases() WHERE database_name = current_database()";
    return (await chores.use((session) => session.texts(sql)))[0]?.[0] ?? "";
  }

  async function advise(error: unknown): Promise<never> {
    const advised = await withStorageAdvice(error, target, { catalog: catalog.name, versionOf });
    isOutgrown ||= hasCode(advised, OUTGROWN_STORAGE);
    throw advised;
  }

  async function describe(session: Session, find: Lookup["entry"], relation: Relation): Promise<TableInfo | undefined> {
    if (relation.kind !== "table") return sources.describe(session, relation);
    const entry = await find(relation);
    kinds.set(catalog.key(relation), entry?.kind);
    if (!entry) return undefined;
    const sql = `FROM ${quoteTable(entry.table)}`;
    const ask = async (question: string) => (await session.texts(question))[0]?.[0];
    return { kind: entry.kind, columns: await withCollations(sql, await session.columns(sql), ask) };
  }

  const readerOn = (sessions: Sessions, find: (session: Session) => Lookup["entry"]): Reader => ({
    ...queryReader(sessions, print),
    describe: (relation) => sessions.use((session) => describe(session, find(session), relation)),
  });

  return {
    ...readerOn(pool, (session) => cache.on(session).entry),
    traits: { dialect: "duckdb", readsFiles: true, transactional: true, hashName },
    tables: (schema) => pool.use((session) => catalog.tables(session, schema)),
    schemas: async () =>
      (await pool.use((session) => catalog.schemas(session))).filter((name) => !schemas.isSpare(name)),
    dropSchema: (schema) => schemas.drop(schema),
    occupants: (tables) => pool.use((session) => occupantsOf(cache.on(session), catalog, tables)),
    withPinnedInputs: (work) => sources.snapshots.pins.during(work),
    pieces: (relation) => sources.pieces(relation),
    fingerprintPieces: (relation, choice) => sources.fingerprintPieces(relation, choice),
    readState: (keys) => pool.use((session) => readState(session, cache, stamps, keys)),
    transaction: (work) =>
      pool.clean((session, soil) =>
        runTransaction(
          {
            session,
            soil,
            // It may describe any table, and the cache is newer than its snapshot.
            reader: readerOn(onlySession(session), () => (table) => catalog.entry(session, table)),
            cache,
            stamps,
            schemas: options.access === "write" ? schemas : undefined,
            print,
            prepare: (write) => sources.expandWrite(session, write),
          },
          (transaction) =>
            work({
              ...transaction,
              write: (write) => transaction.write(write).catch(advise),
              script: (sql, hints) => transaction.script(sql, hints).catch(advise),
            }),
        ),
      ),
    statements: (write) => statementsFor(write, catalog, kinds.get(catalog.key(write.table))),
    get isClosed() {
      return isClosed;
    },
    get isOutgrown() {
      return isOutgrown;
    },
    async close(copy) {
      if (isClosed) return;
      isClosed = true;
      await pool.close();
      for (const statement of schemas.dropSpareStatements()) {
        await chores.use((session) => session.run(statement)).catch(() => undefined);
      }
      // If this fails, the next run hashes those tables again.
      if (options.access === "write")
        await chores.use((session) => closeSeals(session, cache, stamps)).catch(() => undefined);
      try {
        const { signal } = options;
        if (copy !== undefined)
          await chores.use((session) =>
            publish(target.database, copy, { database, session, catalog: catalog.name, signal }),
          );
      } finally {
        await chores.close();
        await database.release();
      }
    },
  };
}
