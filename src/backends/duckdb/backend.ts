import { setMaxListeners } from "node:events";
import { existsSync } from "node:fs";
import { basename } from "node:path";
import type { DuckDbTarget } from "../../core/model/target.js";
import { quoteTable } from "../../core/quote.js";
import type { Relation } from "../../core/relation.js";
import type { TableInfo } from "../../core/result.js";
import { withCollations } from "../../dialects/duckdb/collations.js";
import { printQuery } from "../../dialects/duckdb/print.js";
import type { Backend, OpenOptions, Reader } from "../backend.js";
import { openDatabase } from "../embedded/database.js";
import { hashName } from "../embedded/fingerprint.js";
import { localize, statementsFor } from "../embedded/localize.js";
import { type Print, queryReader } from "../embedded/reader.js";
import { onlySession, type Session, SessionPool, type Sessions } from "../embedded/session.js";
import { InPlace } from "../in-place/sources.js";
import { Catalog, type Lookup } from "./catalog.js";
import { CatalogCache } from "./catalog-cache.js";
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

export async function openDuckDb(target: DuckDbTarget, options: OpenOptions): Promise<Backend> {
  const backend = await openOnce(target, options);
  const holdsFile = options.access === "write" && target.database !== ":memory:";
  return holdsFile ? unlockable(backend, () => openOnce(target, options)) : backend;
}

async function openOnce(target: DuckDbTarget, options: OpenOptions): Promise<Backend> {
  const database = await openDatabase(target, options);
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
  let closed = false;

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
          work,
        ),
      ),
    statements: (write) => statementsFor(write, catalog, kinds.get(catalog.key(write.table))),
    async close() {
      if (closed) return;
      closed = true;
      await pool.close();
      for (const statement of schemas.dropSpareStatements()) {
        await chores.use((session) => session.run(statement)).catch(() => undefined);
      }
      // If this fails, the next run hashes those tables again.
      if (options.access === "write")
        await chores.use((session) => closeSeals(session, cache, stamps)).catch(() => undefined);
      await chores.close();
      await database.release();
    },
  };
}
