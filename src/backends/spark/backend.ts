import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import { isOlder } from "../../core/model/spark-versions.js";
import type { SparkTarget } from "../../core/model/target.js";
import { type Relation, type TableName, tableName } from "../../core/relation.js";
import { sameName } from "../../core/types.js";
import { quoteName } from "../../dialects/spark/quote.js";
import { olderSettings } from "../../dialects/spark/settings.js";
import { drop, type Shape } from "../../dialects/spark/statements.js";
import type { Backend, OpenOptions, Reader } from "../backend.js";
import { Pins } from "../pins.js";
import { type Described, listSchemas, listTables } from "./catalog.js";
import { deltaChanges } from "./changes.js";
import { Announcer, fence, underLease } from "./fence.js";
import { deltaVersions } from "./file-changes.js";
import { hashName } from "./fingerprint.js";
import { authorOption, everyWriteCommits, type Head } from "./history.js";
import { homeOf, isAbandonedStage, isBookkeeping, newStageTable, stateTable } from "./home.js";
import { acquireLease, LEASE_MILLISECONDS, type Lease } from "./lease.js";
import { LocalEngine } from "./local.js";
import { occupantsOf } from "./occupants.js";
import { type Runner, SessionPool } from "./pool.js";
import { probe, type Server } from "./probe.js";
import { queryReader } from "./reader.js";
import { Seals } from "./seals.js";
import { StateStore } from "./state.js";
import { Tables } from "./tables.js";
import { runTransaction } from "./transaction.js";
import { onVersion } from "./versioned.js";

/** Connects at once, so that a wrong address is one error and not one for each model. */
async function enter(
  pool: SessionPool,
  home: string,
  options: OpenOptions,
): Promise<{ server: Server; lease?: Lease }> {
  const server = await probe(pool.runner(options.signal));
  if (isOlder(server.version, olderSettings.until)) await pool.adopt(olderSettings.settings);
  if (options.access === "read") return { server };
  const runner = pool.runner();
  const lease = await acquireLease(
    { runner, server, home, length: LEASE_MILLISECONDS, fence: (tables) => fence(runner, home, tables) },
    options,
  );
  for (const name of lease.found.filter(isAbandonedStage)) {
    await runner.run(drop("table", tableName(home, name))).catch(() => {});
  }
  return { server, lease };
}

export async function openSpark(target: SparkTarget, options: OpenOptions): Promise<Backend> {
  const author = `ingot ${randomUUID()}`;
  const pool = new SessionPool(target, { [authorOption]: author, ...everyWriteCommits });
  const home = homeOf(target);
  const { server, lease } = await enter(pool, home, options).catch(async (error) => {
    await pool.close();
    throw error;
  });
  const signal = AbortSignal.any([options.signal ?? [], lease?.lost ?? []].flat());
  setMaxListeners(0, signal);
  const runner = underLease(pool.runner(signal), lease);
  const local = new LocalEngine(options);
  const pins = new Pins<Head>();
  const seals = new Seals(runner, author, pins);
  const state = new StateStore(
    runner,
    stateTable(home),
    lease && { runner: underLease(pool.runner(lease.lost), lease), lock: lease.view },
    seals,
  );
  const writer = lease && { state, lease, announcer: new Announcer(lease, () => seals.deltaTables()) };
  // Every writer needs it, and the project compiles meanwhile.
  if (lease) state.prefetch();
  const tables = new Tables(options.project, target.schema, (table) => state.mentions(table));
  /** The home schema as it was listed for the lock, which serves once, if nothing has been written since. */
  let listed = lease?.found;
  let closing: Promise<void> | undefined;

  // Files are not read in place, so to this backend they are not there.
  const describe = async (on: Runner, relation: Relation): Promise<Shape | undefined> =>
    relation.kind === "table" ? tables.describe(on, relation) : undefined;

  const recall = (table: TableName): Promise<Described | undefined> => tables.recall(runner, table);

  const readerOn = (on: Runner): Reader => ({
    ...onVersion(server.version, queryReader(on, local, staging)),
    async describe(relation) {
      const shape = await describe(on, relation);
      return (
        shape && { kind: shape.kind, columns: shape.columns, ...(shape.definition && { definition: shape.definition }) }
      );
    },
  });

  const staging = {
    chores: pool.runner(),
    local,
    // The Parquet reader of Spark 3.5.10 rejects the short pages that DuckDB writes.
    folder: isOlder(server.version, "4.0") ? undefined : target.staging,
    async newTable() {
      if (!lease) await tables.ensureSchema(runner, { schema: home });
      return newStageTable(home, options.access);
    },
  };

  const backend: Backend = {
    ...readerOn(runner),
    traits: { dialect: "spark", readsFiles: false, transactional: false, hashName, version: server.version },
    async tables(schema) {
      const known = sameName(schema, home) ? listed : undefined;
      if (known) listed = undefined;
      const names = known ?? (await listTables(runner, schema)) ?? [];
      return names.filter((name) => !isBookkeeping(name)).map((name) => tableName(schema, name));
    },
    schemas: () => listSchemas(runner),
    async dropSchema(schema) {
      tables.forgetSchemas();
      if (!sameName(schema, home)) await runner.run(`DROP SCHEMA IF EXISTS ${quoteName(schema)} CASCADE`);
      // This run's lock is in it.
      else for (const table of await backend.tables(schema)) await tables.write(runner, { kind: "drop", table });
    },
    occupants: (names) => occupantsOf({ runner, state, seals }, names),
    withPinnedInputs: (work) =>
      pins.during(work).finally(() => {
        seals.forget();
        tables.forgetShapes();
      }),
    pieces: async () => undefined,
    fingerprintPieces: async () => new Map(),
    changes: deltaChanges(runner, pins, recall),
    versions: deltaVersions(runner, pins, recall),
    readState: (keys) => state.read(keys),
    transaction(work) {
      listed = undefined;
      return runTransaction(
        { pool, signal, schema: target.schema, tables, seals, pins, writer, staging, readerOn },
        work,
      );
    },
    statements: (write) => tables.statements(write),
    close() {
      closing ??= (async () => {
        // If this fails, the next run finds records that are not intact, and does their work again.
        await state.close().catch(() => {});
        await writer?.announcer.leave();
        await Promise.all([pool.close(), local.close()]);
      })();
      return closing;
    },
  };
  return backend;
}
