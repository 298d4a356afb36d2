/** Opening a database file: creating it, and waiting for whoever has it. */
import { randomUUID } from "node:crypto";
import { closeSync, existsSync, openSync, readSync, realpathSync } from "node:fs";
import { link, mkdir, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { DuckDBInstance } from "@duckdb/node-api";
import { failure, IngotError } from "../../core/diagnostic.js";
import type { DuckDbTarget } from "../../core/model/target.js";
import { connect, openInstance } from "../../dialects/duckdb/connect.js";
import type { OpenOptions } from "../backend.js";
import { cancelled, duckDbError, engineMessage } from "./errors.js";
import { describeSelf, type Holder, holderIn, leaveNote, removeNote, removeStaleNotes } from "./holders.js";
import { setUp, startingSettings } from "./set-up.js";
import { creationSettings, raiseStorageVersion } from "./storage-version.js";

export interface Database {
  readonly instance: DuckDBInstance;
  /** Reads bytes of the file itself. Absent where there is none, or where DuckDB's lock forbids it. */
  readonly peek?: ((position: number, length: number) => Buffer) | undefined;
  /** Close every connection first. */
  release(): Promise<void>;
}

export interface DatabaseOptions extends OpenOptions {
  /** Gives the file the newest storage version first. */
  readonly raisesStorage?: boolean;
  /** How else a program that keeps the file open can go on. */
  readonly waysRound?: { readonly forIngot: string; readonly forOthers: string };
}

/** A notebook or a shell keeps its database open for hours, so it is not worth the whole timeout. */
const otherProgramSeconds = 10;
/** A process takes the lock a moment before it leaves its note. */
const noteDelayMs = 250;

interface Shared {
  readonly instance: Promise<DuckDBInstance>;
  readonly options: OpenOptions;
  users: number;
  /** Closing any descriptor of the file would drop the lock, so this one outlives the instance. */
  descriptor?: number;
}

/** File locks are between processes. Within one, a second instance on a file would corrupt it, so there is only one. */
const opened = new Map<string, Shared>();

async function start(path: string, target: DuckDbTarget, options: DatabaseOptions): Promise<DuckDBInstance> {
  if (options.raisesStorage) await raiseStorageVersion(path);
  const creation = path !== ":memory:" && !existsSync(path) && creationSettings(target);
  const readOnly = options.access === "read";
  const mode = readOnly && { access_mode: path === ":memory:" ? "AUTOMATIC" : "READ_ONLY" };
  const instance = await openInstance(path, { ...creation, ...startingSettings(target), ...mode });
  const connection = await connect(instance);
  try {
    await setUp(connection, target, options.root, readOnly);
    return instance;
  } catch (error) {
    instance.closeSync();
    throw error;
  } finally {
    connection.closeSync();
  }
}

/** The file appears whole or not at all, so neither a rival nor a run after a crash meets half a header. */
async function create(path: string, target: DuckDbTarget): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  const draft = join(dirname(path), `.${basename(path)}.${randomUUID()}`);
  try {
    (await openInstance(draft, creationSettings(target))).closeSync();
    // Either a rival was first, or this file system has no links and DuckDB will create the file in place.
    await link(draft, path).catch(() => undefined);
  } finally {
    await rm(draft, { force: true });
  }
}

async function tryToOpen(path: string, target: DuckDbTarget, options: DatabaseOptions): Promise<Database | Holder> {
  const current = opened.get(path);
  if (current && options.access === "write") return { label: describeSelf(current.options.holder), isIngot: true };
  const shared = current ?? { instance: start(path, target, options), options, users: 0 };
  opened.set(path, shared);
  shared.users++;
  const instance = await shared.instance.catch(async (error) => {
    if (opened.get(path) === shared) opened.delete(path);
    return (await holderIn(String(error), path)) ?? Promise.reject(error);
  });
  if ("label" in instance) return instance;
  if (options.access === "write") await removeStaleNotes(path);
  if (!current) await leaveNote(path, options.holder);
  const release = async (): Promise<void> => {
    if (--shared.users > 0) return;
    instance.closeSync();
    if (shared.descriptor !== undefined) closeSync(shared.descriptor);
    opened.delete(path);
    await removeNote(path);
  };
  const peek = (position: number, length: number): Buffer => {
    const bytes = Buffer.alloc(length);
    shared.descriptor ??= openSync(path, "r");
    readSync(shared.descriptor, bytes, 0, length, position);
    return bytes;
  };
  return { instance, release, peek: process.platform === "win32" ? undefined : peek };
}

const locked = (path: string, { label, isIngot }: Holder, { waysRound }: DatabaseOptions): IngotError =>
  failure({
    code: "locked",
    message: `${path} is in use by ${label}.`,
    help: isIngot
      ? `Wait for it to finish, or raise --lock-timeout.${waysRound?.forIngot ?? ""}`
      : `Close the database in that program, then run again.${waysRound?.forOthers ?? ""}`,
  });

const isHolder = (outcome: object): outcome is Holder => "isIngot" in outcome;

/** Tries until `attempt` gives something other than the holder of the file. */
export async function whenFree<T extends object>(
  path: string,
  options: DatabaseOptions,
  attempt: () => Promise<T | Holder>,
): Promise<T> {
  const started = Date.now();
  let lastSawIngot = started;
  let announced: string | undefined;
  for (;;) {
    if (options.signal?.aborted) throw cancelled();
    const outcome = await attempt();
    if (!isHolder(outcome)) return outcome;
    const now = Date.now();
    if (outcome.isIngot) lastSawIngot = now;
    if (outcome.label !== announced && (outcome.isIngot || now - lastSawIngot >= noteDelayMs)) {
      announced = outcome.label;
      options.onWait(outcome.label);
    }
    const timedOut = now - started >= options.lockTimeoutSeconds * 1000;
    if (timedOut || now - lastSawIngot >= otherProgramSeconds * 1000) throw locked(path, outcome, options);
    await sleep(40 + Math.random() * 60);
  }
}

export async function openDatabase(target: DuckDbTarget, options: DatabaseOptions): Promise<Database> {
  const path = target.database;
  try {
    if (path === ":memory:" || (options.access === "read" && !existsSync(path))) {
      const instance = await start(":memory:", target, options);
      return { instance, release: async () => instance.closeSync() };
    }
    if (dirname(path).includes("?")) {
      const help = "Rename that folder, or keep the database elsewhere with --database.";
      throw failure({
        code: "cannot-open",
        message: `DuckDB cannot keep its log in ${path}, which has a ? in it.`,
        help,
      });
    }
    if (!existsSync(path)) await create(path, target);
    const real = existsSync(path) ? realpathSync(path) : path;
    return await whenFree<Database>(real, options, () => tryToOpen(real, target, options));
  } catch (error) {
    if (error instanceof IngotError) throw error;
    const [cause] = duckDbError(error).diagnostics;
    throw failure({
      code: "cannot-open",
      help: `Check the database, settings, extensions, secrets and attachments of target ${target.name}.`,
      ...(cause?.code === "disk-full" || cause?.code === "not-writable" ? cause : undefined),
      message: `Cannot open ${path}: ${engineMessage(error)}`,
    });
  }
}
