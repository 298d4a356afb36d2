/** Spark has no transactions. Each write commits alone, and the records follow in one commit at the end. */
import { failure } from "../../core/diagnostic.js";
import type { Fingerprints } from "../../core/fingerprint.js";
import type { Query } from "../../core/ir/nodes.js";
import { scansOf } from "../../core/ir/walk.js";
import { creates, mapQueries, type Write } from "../../core/plan/write.js";
import { type TableName, tableKey } from "../../core/relation.js";
import type { TextResult } from "../../core/result.js";
import { types } from "../../core/types.js";
import { quoteName } from "../../dialects/spark/quote.js";
import { splitScript } from "../../dialects/spark/split-script.js";
import { viewText } from "../../dialects/spark/statements.js";
import { atVersions, type VersionedTable } from "../../dialects/spark/time-travel.js";
import type { Reader, StateRecord, Transaction } from "../backend.js";
import type { Pins } from "../pins.js";
import { ifMissing } from "./catalog.js";
import { type Announcer, needing, underLease } from "./fence.js";
import type { FingerprintOptions } from "./fingerprint.js";
import { type Head, viewSeal } from "./history.js";
import type { Lease } from "./lease.js";
import type { Runner, SessionPool } from "./pool.js";
import type { Seals } from "./seals.js";
import type { RawResult, Session } from "./session.js";
import { Staging, type StagingContext } from "./staging.js";
import type { StateStore } from "./state.js";
import type { Facts, Tables } from "./tables.js";
import { fingerprintOnTrail, type Trail, trailAfter } from "./trail.js";

export interface TransactionContext {
  readonly pool: SessionPool;
  readonly signal: AbortSignal;
  readonly schema: string;
  readonly tables: Tables;
  readonly seals: Seals;
  readonly pins: Pins<Head>;
  /** Absent when the target is open only for reading. */
  readonly writer: { readonly state: StateStore; readonly lease: Lease; readonly announcer: Announcer } | undefined;
  readonly staging: Omit<StagingContext, "runner">;
  readerOn(runner: Runner): Reader;
}

/** What a transaction knows of a table since it last wrote it. */
interface Written {
  readonly facts: Facts;
  /** The versions that the writes should have made, until the log has been asked. */
  readonly trail?: Trail | undefined;
  /** The head that the log then showed to be ours. */
  readonly proven?: Head | undefined;
}

const readOnly = (): Error =>
  failure({
    code: "read-only",
    message: "This command opened the target for reading, so it cannot change it.",
    help: "Make the change in a model or a hook.",
  });

const asText = ({ names, rows }: RawResult): TextResult => {
  // A statement that is no query answers with one empty column.
  const columns =
    rows.length === 0 && names.join() === "Result" ? [] : names.map((name) => ({ name, type: types.VARCHAR }));
  return { columns, rows: rows.map((row) => row.map((cell) => (cell === null ? null : String(cell)))) };
};

export async function runTransaction<T>(
  context: TransactionContext,
  work: (transaction: Transaction) => Promise<T>,
): Promise<T> {
  const { pool, signal, tables, writer, seals, pins } = context;
  const records = new Map<string, StateRecord | undefined>();
  const parts = new Set<string>();
  // A script may set options or make temporary views, so from then on the transaction has a session to itself.
  let own: Session | undefined;
  const runner = underLease(
    pool.runner(signal, () => own),
    writer?.lease,
  );
  const staging = new Staging({ ...context.staging, runner });

  /** By `tableKey`: the tables whose rows went into some write, and those that were defined anew. */
  const [read, defined] = [new Set<string>(), new Set<string>()];
  const written = new Map<string, Written>();
  /** Our commits can be told from other people's. */
  let signed = true;

  function pinned(table: TableName): VersionedTable {
    read.add(tableKey(table));
    return { ...table, version: pins.get(tableKey(table))?.version };
  }

  function withPinnedInputs(write: Write): Write {
    if (write.kind === "swap") return { ...write, from: pinned(write.from) };
    // A view follows its inputs.
    return write.kind === "view" ? write : mapQueries(write, (query) => atVersions(query, pinned));
  }

  async function write(each: Write): Promise<void> {
    if (!writer) throw readOnly();
    const { table } = each;
    const key = tableKey(table);
    const [head, before] = [pins.get(key), written.get(key)];
    written.delete(key);
    pins.set(key, undefined);
    if (each.kind === "alter") read.add(key);
    const send = (): Promise<Facts> =>
      tables.write(runner, withPinnedInputs(each), head ?? before?.facts, (rows) => needing(writer.lease.view, rows));
    const { location, order } = await (each.kind === "view" ? send() : writer.announcer.during(table, send));
    const trail = signed ? trailAfter(table, location, head, before?.trail) : undefined;
    written.set(key, { facts: { location, order }, trail });
    if (creates(each)) defined.add(key);
    if (each.kind === "view") seals.note(each.table, { seal: viewSeal(viewText(each.query)) });
    if (each.kind === "drop") seals.note(each.table, { seal: undefined });
    if (each.kind === "swap") seals.note(each.from, { seal: undefined });
  }

  const reader = context.readerOn(runner);

  async function fingerprint(query: Query, options: FingerprintOptions = {}): Promise<Fingerprints> {
    const [trail] = scansOf(query).flatMap(
      ({ relation }) => (relation.kind === "table" && written.get(tableKey(relation))?.trail) || [],
    );
    if (!trail) return reader.fingerprint(query, options);
    const found = await fingerprintOnTrail(runner, trail, seals.author, query, options);
    const key = tableKey(trail.table);
    const facts = written.get(key)?.facts ?? {};
    written.set(key, { facts, proven: found && seals.note(trail.table, { ...found.head, ...facts }) });
    return found?.fingerprints ?? reader.fingerprint(query, options);
  }

  async function headOf(table: TableName): Promise<Head> {
    const key = tableKey(table);
    const { facts, proven } = written.get(key) ?? {};
    if (proven) return proven;
    const head = await (signed ? seals.confirm(table, defined.has(key) && !read.has(key)) : seals.observe(table));
    return seals.note(table, { ...head, ...facts });
  }

  async function script(sql: string): Promise<TextResult> {
    if (!writer) throw readOnly();
    if (!own) {
      own = await pool.open(signal);
      await runner.run(`USE ${quoteName(context.schema)}`).catch(ifMissing);
    }
    let result: RawResult = { names: [], rows: [] };
    for (const statement of splitScript(sql)) {
      if (/userMetadata|^\s*RESET\b/im.test(statement)) signed = false;
      // What the user's own statements write is to be read. Their queries write nothing.
      if (!/^\s*(SELECT|SHOW|DESCRIBE)\b/i.test(statement)) for (const outdated of [pins, written]) outdated.clear();
      result = await runner.run(statement);
    }
    tables.forgetSchemas();
    tables.forgetShapes();
    return asText(result);
  }

  const transaction: Transaction = {
    ...reader,
    fingerprint,
    write,
    stage: (query) => staging.stage(atVersions(query, pinned)),
    stageBatches: (columns, batches) => staging.stageBatches(columns, batches),
    script,
    async putState(key, record, { isPart = false } = {}) {
      if (!writer) throw readOnly();
      if (isPart) parts.add(key);
      records.set(key, record);
    },
  };

  try {
    const result = await work(transaction);
    await writer?.state.save(records, parts, headOf);
    return result;
  } finally {
    await Promise.all([staging.clear(), own && pool.discard(own)]);
  }
}
