/** What a workspace reaches besides its target: S3 and the project's connections. */
import { join, resolve } from "node:path";
import { IngotError } from "../../core/diagnostic.js";
import { lazy } from "../../core/lazy.js";
import type { Project } from "../../core/model/project.js";
import type { S3 } from "../s3/client.js";
import { Cache, cacheLimit } from "./cache.js";

/** How far the fetching of one source or table has come. */
export interface Transfer {
  readonly from: string;
  readonly unit: "object" | "row";
  readonly done: number;
  readonly total: number;
  readonly bytes: number;
  /** Also where it failed. */
  readonly isOver: boolean;
}

export interface RemoteOptions {
  readonly project: Pick<Project, "root" | "nodes" | "connections">;
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly signal?: AbortSignal | undefined;
  onTransfer(transfer: Transfer): void;
}

/** The time in which each remote thing is seen in one state: a command, or a call of the library. */
export interface Visit {
  /** What is to be done when it ends. */
  readonly endings: (() => Promise<void>)[];
}

export class Remote {
  visit: Visit = { endings: [] };
  /** By the folder in S3 that a lock covers. Each rejects once that lock is lost. */
  readonly guards = new Map<string, () => Promise<void>>();
  private calls = 0;
  private client: S3 | undefined;
  private opened: Cache | undefined;

  constructor(readonly options: RemoteOptions) {}

  get cache(): Cache {
    const { project, env } = this.options;
    // Files are deleted from it, so it is never the very folder that the user names.
    const folder = env.INGOT_CACHE_DIR ? join(env.INGOT_CACHE_DIR, "ingot-fetched") : join(".ingot", "fetched");
    this.opened ??= new Cache(resolve(project.root, folder), cacheLimit(env.INGOT_CACHE_LIMIT));
    return this.opened;
  }

  readonly s3 = lazy(async (): Promise<S3> => {
    this.client = (await import("../s3/client.js")).openS3(this.options.signal);
    return this.client;
  });

  /** Calls that overlap share a visit. */
  async during<T>(work: () => Promise<T>): Promise<T> {
    this.calls++;
    try {
      return await work();
    } catch (error) {
      throw this.shown(error);
    } finally {
      if (--this.calls === 0) await this.leave();
    }
  }

  /** Lets go of snapshots and locks. What is read next is looked at anew. */
  async leave(): Promise<void> {
    const { endings } = this.visit;
    this.visit = { endings: [] };
    this.opened?.tidy();
    await Promise.allSettled(endings.map((end) => end()));
  }

  /** The error, with each file of the cache called by what it is a copy of. */
  shown(error: unknown): unknown {
    const cache = this.opened;
    if (!cache || !(error instanceof IngotError)) return error;
    const diagnostics = error.diagnostics.map((each) => ({ ...each, message: cache.shown(each.message) }));
    return diagnostics.every(({ message }, at) => message === error.diagnostics[at]?.message)
      ? error
      : new IngotError(diagnostics, error.kind);
  }

  async close(): Promise<void> {
    await this.leave();
    this.client?.close();
  }
}

/** Something that is made once in a visit for each key. A failure is kept too, so that no reader waits it out again. */
export function perVisit<Value>(): (remote: Remote, key: string, make: () => Value) => Value {
  const visits = new WeakMap<Visit, Map<string, Value>>();
  return ({ visit }, key, make) => {
    const values = visits.get(visit) ?? new Map<string, Value>();
    const value = values.get(key) ?? make();
    visits.set(visit, values.set(key, value));
    return value;
  };
}
