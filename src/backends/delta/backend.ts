/** A lake of Delta tables: DuckDB computes and writes Parquet, and delta-rs keeps the logs. */
import { setMaxListeners } from "node:events";
import { join } from "node:path";
import { failure } from "../../core/diagnostic.js";
import { outputsOf } from "../../core/ir/build.js";
import { isInS3 } from "../../core/location.js";
import type { DeltaTarget } from "../../core/model/target.js";
import type { Relation } from "../../core/relation.js";
import type { TableInfo } from "../../core/result.js";
import type { Backend, OpenOptions, Reader, Transaction } from "../backend.js";
import { loadAddon } from "../delta-files/addon.js";
import { checkFolder, Snapshots } from "../delta-files/log.js";
import { fingerprintPiecesOf, piecesOf } from "../delta-files/source.js";
import { openDatabase } from "../embedded/database.js";
import { cancelled } from "../embedded/errors.js";
import { hashName } from "../embedded/fingerprint.js";
import { statementsFor } from "../embedded/localize.js";
import { Names } from "../embedded/names.js";
import { queryReader } from "../embedded/reader.js";
import { onlySession, type Session, SessionPool, type Sessions } from "../embedded/session.js";
import { stageBatches, stageSql } from "../embedded/staging.js";
import { InPlace } from "../in-place/sources.js";
import { storagesOf } from "../storage/choose.js";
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
  const [writes, isInBucket] = [options.access === "write", isInS3(target.path)];
  // The database holds nothing. Opening it takes a lock that the system frees when a process dies.
  const file = writes && !isInBucket ? join(target.path, "_ingot", "lock.duckdb") : ":memory:";
  const database = await openDatabase({ ...target, type: "duckdb", database: file }, options);
  const lease =
    writes && isInBucket
      ? await (await import("./lease.js"))
          .acquireLease(target.path, options)
          .catch((error: unknown) => database.release().then(() => Promise.reject(error)))
      : undefined;
  if (lease) options.remote.guards.set(target.path, lease.assure);
  // Every running statement listens to it.
  if (options.signal) setMaxListeners(0, options.signal);
  const pool = new SessionPool(database.instance, options.signal);
  const lake = new Lake(target.path, new Snapshots(storagesOf(options.remote)));
  const state = new State(lake);
  const sources = new InPlace(pool, options, lake.snapshots);
  let closed = false;

  function checkAccess(): void {
    if (writes) return;
    throw failure({
      code: "not-writable",
      message: `${target.path} is open only for reading.`,
      help: "Commands that only read cannot change the lake.",
    });
  }

  async function describe(sessions: Sessions, find: Lookup, relation: Relation): Promise<TableInfo | undefined> {
    if (relation.kind !== "table") return sessions.use((session) => sources.describe(session, relation));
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
        async script(sql) {
          const tables = [...(await lake.allTables()), ...changes.names()];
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
    tables: (schema) => lake.tables(schema),
    schemas: async () => [...new Set((await lake.allTables()).map(({ schema }) => schema))],
    async inputsOfView(view) {
      const { inputs = [] } = (await lake.viewIn(await lake.folderOf(view))) ?? {};
      return inputs.flatMap(({ relation }) => (relation.kind === "table" ? relation : []));
    },
    async dropSchema(schema) {
      checkAccess();
      await lake.dropSchema(schema).catch(explained);
    },
    occupants: (names) => occupantsOf(lake, state, names).catch(explained),
    withPinnedInputs: (work) => lake.snapshots.pins.during(work).finally(() => state.forget()),
    async pieces(relation) {
      if (relation.kind !== "table") return sources.pieces(relation);
      const entry = await lake.find(relation);
      return entry?.kind === "table" ? piecesOf(lake.snapshots.pin(entry.table)) : undefined;
    },
    async fingerprintPieces(relation, choice) {
      if (relation.kind !== "table") return sources.fingerprintPieces(relation, choice);
      const entry = await lake.find(relation);
      return entry?.kind === "table"
        ? pool.use((session) => fingerprintPiecesOf(session, entry.table, choice))
        : new Map();
    },
    readState: (keys) => state.read(keys).catch(explained),
    transaction: (work) => pool.fresh((session) => transact(session, work)),
    // A commit is not SQL, so these are the statements that have the same effect on a DuckDB table.
    statements: (write) => statementsFor(write, new Names("memory"), undefined),
    async close() {
      if (closed) return;
      closed = true;
      await pool.close();
      await lease?.release();
      await database.release();
    },
  };
}
