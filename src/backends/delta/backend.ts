/** A lake of Delta tables: DuckDB computes and writes Parquet, and delta-rs keeps the logs. */
import { setMaxListeners } from "node:events";
import { join } from "node:path";
import { failure } from "../../core/diagnostic.js";
import { outputsOf } from "../../core/ir/build.js";
import type { DeltaTarget } from "../../core/model/target.js";
import type { Relation } from "../../core/relation.js";
import type { TableInfo } from "../../core/result.js";
import type { Backend, OpenOptions, Reader, Transaction } from "../backend.js";
import { loadAddon } from "../delta-files/addon.js";
import { checkFolder } from "../delta-files/log.js";
import { DeltaSources, fingerprintPiecesOf, isDeltaFolder, piecesOf } from "../delta-files/source.js";
import { openDatabase } from "../embedded/database.js";
import { cancelled } from "../embedded/errors.js";
import { describeFiles, filePieces, fingerprintFiles } from "../embedded/file-sets.js";
import { hashName } from "../embedded/fingerprint.js";
import { statementsFor } from "../embedded/localize.js";
import { Names } from "../embedded/names.js";
import { queryReader } from "../embedded/reader.js";
import { onlySession, type Session, SessionPool, type Sessions } from "../embedded/session.js";
import { stageBatches, stageSql } from "../embedded/staging.js";
import { infoOf, Lake, type Lookup } from "./lake.js";
import { occupantsOf } from "./occupants.js";
import { lakePrinter } from "./print.js";
import { runQueries } from "./script.js";
import { State } from "./state.js";
import { Changes } from "./transaction.js";

/** The file system's refusals are the user's to mend, like DuckDB's. */
const explained = (error: unknown): never => {
  throw error instanceof Error && "syscall" in error ? diskError(error) : error;
};

const diskError = ({ message }: Error) =>
  failure({
    code: "not-writable",
    message,
    help: "Check the permissions of the lake's folder, and that its disk has room.",
  });

export async function openDelta(target: DeltaTarget, options: OpenOptions): Promise<Backend> {
  checkFolder(target.path);
  loadAddon();
  // The database holds nothing. Opening it takes a lock that the system frees when a process dies.
  const file = options.access === "write" ? join(target.path, "_ingot", "lock.duckdb") : ":memory:";
  const database = await openDatabase({ ...target, type: "duckdb", database: file }, options);
  // Every running statement listens to it.
  if (options.signal) setMaxListeners(0, options.signal);
  const pool = new SessionPool(database.instance, options.signal);
  const lake = new Lake(target.path);
  const state = new State(lake);
  const sources = new DeltaSources(lake.snapshots);
  let closed = false;

  function checkAccess(): void {
    if (options.access === "write") return;
    throw failure({
      code: "not-writable",
      message: `${target.path} is open only for reading.`,
      help: "Commands that only read cannot change the lake.",
    });
  }

  async function describe(sessions: Sessions, find: Lookup, relation: Relation): Promise<TableInfo | undefined> {
    if (isDeltaFolder(relation)) return sources.describe(relation);
    if (relation.kind === "files") return sessions.use((session) => describeFiles(session, relation));
    if (relation.kind === "external")
      return { kind: "table", columns: await sessions.use((session) => session.columns(`FROM ${relation.sql}`)) };
    const entry = await find(relation);
    return entry && infoOf(entry);
  }

  const readerOn = (sessions: Sessions, find: Lookup): Reader => ({
    ...queryReader(sessions, lakePrinter(find, sources)),
    describe: (relation) => describe(sessions, find, relation).catch(explained),
  });

  async function transact<T>(session: Session, work: (transaction: Transaction) => Promise<T>): Promise<T> {
    const changes = new Changes(lake, state, options.project);
    const { find } = changes;
    const print = lakePrinter(changes.findRows, sources);
    try {
      const result = await work({
        ...readerOn(onlySession(session), find),
        async write(write) {
          checkAccess();
          await changes.write(write, { session, print }).catch(explained);
        },
        stage: async (query) => stageSql(session, await print(query, session), outputsOf(query)),
        stageBatches: (columns, batches) => stageBatches(session, columns, batches),
        script(sql) {
          const tables = [...lake.schemas().flatMap((schema) => lake.tables(schema)), ...changes.names()];
          return runQueries({ session, print, find, tables, schema: target.schema }, sql);
        },
        async putState(key, record) {
          checkAccess();
          await changes.putState(key, record);
        },
      });
      if (options.signal?.aborted) throw cancelled();
      await changes.commit().catch(explained);
      return result;
    } catch (error) {
      await changes.abandon().catch(() => undefined);
      throw error;
    }
  }

  return {
    ...readerOn(pool, lake.find),
    // Failed work commits nothing. A crash between the commits of two tables leaves the first one's record not intact.
    traits: { dialect: "duckdb", readsFiles: true, transactional: true, hashName },
    tables: async (schema) => lake.tables(schema),
    schemas: async () => lake.schemas(),
    async dropSchema(schema) {
      checkAccess();
      await lake.dropSchema(schema).catch(explained);
    },
    occupants: (names) => occupantsOf(lake, state, names).catch(explained),
    withPinnedInputs: (work) => lake.snapshots.pins.during(work).finally(() => state.forget()),
    async pieces(relation) {
      if (isDeltaFolder(relation)) return sources.pieces(relation);
      if (relation.kind === "files") return pool.use((session) => filePieces(session, relation));
      const entry = relation.kind === "table" ? await lake.find(relation) : undefined;
      return entry?.kind === "table" ? piecesOf(lake.snapshots.pin(entry.table)) : undefined;
    },
    fingerprintPieces: (relation, choice) =>
      pool.use(async (session) => {
        if (isDeltaFolder(relation)) return sources.fingerprintPieces(session, relation, choice);
        if (relation.kind === "files") return fingerprintFiles(session, relation, choice);
        const entry = relation.kind === "table" ? await lake.find(relation) : undefined;
        return entry?.kind === "table" ? fingerprintPiecesOf(session, entry.table, choice) : new Map();
      }),
    readState: (keys) => state.read(keys).catch(explained),
    transaction: (work) => pool.fresh((session) => transact(session, work)),
    // A commit is not SQL, so these are the statements that have the same effect on a DuckDB table.
    statements: (write) => statementsFor(write, new Names("memory"), undefined),
    async close() {
      if (closed) return;
      closed = true;
      await pool.close();
      await database.release();
    },
  };
}
