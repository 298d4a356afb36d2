import type { DuckDBConnection, DuckDBDataChunk, DuckDBInstance } from "@duckdb/node-api";
import * as duckdb from "@duckdb/node-api";
import { quoteName, quoteText } from "../../core/quote.js";
import type { TextRow } from "../../core/result.js";
import type { Field } from "../../core/types.js";
import { connect } from "../../dialects/duckdb/connect.js";
import { fromDuckType } from "../../dialects/duckdb/types.js";
import { cancelled, duckDbError } from "./errors.js";
import { textRows } from "./vectors.js";

/** One connection. Its calls can be cancelled, and fail only with an `IngotError`. */
export class Session {
  private readonly calls = new Set<Promise<unknown>>();
  private readonly releases: (() => void)[] = [];
  private isClosed = false;

  constructor(
    private readonly connection: DuckDBConnection,
    private readonly signal: AbortSignal | undefined,
  ) {}

  async call<T>(work: (connection: DuckDBConnection) => Promise<T>): Promise<T> {
    if (this.signal?.aborted || this.isClosed) throw cancelled();
    // An interrupt is lost if it comes before the statement has started, so it is repeated.
    let timer: NodeJS.Timeout | undefined;
    const interrupt = (): void => {
      timer = setInterval(() => this.connection.interrupt(), 10);
    };
    this.signal?.addEventListener("abort", interrupt, { once: true });
    const running = work(this.connection);
    this.calls.add(running);
    try {
      return await running;
    } catch (error) {
      throw duckDbError(error, this.signal);
    } finally {
      this.calls.delete(running);
      clearInterval(timer);
      this.signal?.removeEventListener("abort", interrupt);
    }
  }

  async run(sql: string, parameters?: (string | null)[]): Promise<void> {
    await this.call((connection) => connection.run(sql, parameters));
  }

  /** The rows of a query whose columns are all VARCHAR. */
  texts(sql: string, parameters?: (string | null)[]): Promise<TextRow[]> {
    return this.call(async (connection) => {
      const result = await connection.run(sql, parameters);
      return Array.from({ length: result.chunkCount }, (_, index) => textRows(result.getChunk(index))).flat();
    });
  }

  /** Binds a query without running it. */
  columns(sql: string): Promise<Field[]> {
    return this.call(async (connection) => {
      const prepared = await connection.prepare(sql);
      // The columns of a PIVOT without IN are found by running it.
      const isOpen = prepared.columnTypeId(0) === duckdb.DuckDBTypeId.INVALID;
      const shape = isOpen ? await connection.run(`FROM (${sql}\n) LIMIT 0`) : prepared;
      const fields = Array.from({ length: shape.columnCount }, (_, index) => ({
        name: shape.columnName(index),
        type: fromDuckType(shape.columnType(index)),
      }));
      prepared.destroySync();
      return fields;
    });
  }

  /** Another statement on this session ends the stream with an error. */
  async *chunks(sql: string): AsyncGenerator<DuckDBDataChunk> {
    const result = await this.call((connection) => connection.stream(sql));
    for (;;) {
      const chunk = await this.call(() => result.fetchChunk());
      if (!chunk?.rowCount) return;
      yield chunk;
    }
  }

  /** For what its statements need, such as fetched files, until the session is given back. */
  onReturn(release: () => void): void {
    this.releases.push(release);
  }

  returned(): void {
    for (const release of this.releases.splice(0)) release();
  }

  /** What the work comes to need is let go as soon as it ends. */
  async releasing<T>(work: () => Promise<T>): Promise<T> {
    const before = this.releases.length;
    try {
      return await work();
    } finally {
      for (const release of this.releases.splice(before)) release();
    }
  }

  /** Works after a cancel too. A failed COMMIT has left nothing to roll back, which is no further error. */
  async rollBack(): Promise<void> {
    await this.connection.run("ROLLBACK").catch(() => undefined);
  }

  /** Drops its temporary tables. Closing a connection under a statement would crash the process, so that ends first. */
  async close(): Promise<void> {
    this.isClosed = true;
    if (this.calls.size > 0) await Promise.allSettled(this.calls);
    this.connection.closeSync();
    this.returned();
  }
}

/** Lends sessions on one instance. */
export interface Sessions {
  /** For one piece of work that leaves nothing behind on the connection. */
  use<T>(work: (session: Session) => Promise<T>): Promise<T>;
  stream<T>(work: (session: Session) => AsyncIterable<T>): AsyncIterable<T>;
}

export class SessionPool implements Sessions {
  private readonly idle: Session[] = [];
  private readonly live = new Set<Session>();

  constructor(
    private readonly instance: DuckDBInstance,
    private readonly signal: AbortSignal | undefined,
    private readonly settings: Readonly<Record<string, string>> = {},
  ) {}

  async use<T>(work: (session: Session) => Promise<T>): Promise<T> {
    const session = this.idle.pop() ?? (await this.open());
    try {
      return await work(session);
    } finally {
      this.takeBack(session);
    }
  }

  /** A connection of its own, closed afterwards with whatever the work left on it. */
  async fresh<T>(work: (session: Session) => Promise<T>): Promise<T> {
    const session = await this.open();
    try {
      return await work(session);
    } finally {
      await this.discard(session);
    }
  }

  /** The same, but work that succeeds without calling `soil` has left nothing, and its connection is used again. */
  async clean<T>(work: (session: Session, soil: () => void) => Promise<T>): Promise<T> {
    const session = this.idle.pop() ?? (await this.open());
    let isSoiled = false;
    try {
      const result = await work(session, () => {
        isSoiled = true;
      });
      if (isSoiled) await this.discard(session);
      else this.takeBack(session);
      return result;
    } catch (error) {
      await this.discard(session);
      throw error;
    }
  }

  async *stream<T>(work: (session: Session) => AsyncIterable<T>): AsyncGenerator<T> {
    const session = await this.open();
    try {
      yield* work(session);
    } finally {
      await this.discard(session);
    }
  }

  /** The database file stays locked for as long as any connection is open. */
  async close(): Promise<void> {
    await Promise.all([...this.live].map((session) => this.discard(session)));
  }

  private async open(): Promise<Session> {
    const connection = await connect(this.instance).catch((error) => Promise.reject(duckDbError(error)));
    const session = new Session(connection, this.signal);
    this.live.add(session);
    for (const [name, value] of Object.entries(this.settings))
      await session.run(`SET ${quoteName(name)} = ${quoteText(value)}`);
    return session;
  }

  private takeBack(session: Session): void {
    session.returned();
    this.idle.push(session);
  }

  private async discard(session: Session): Promise<void> {
    if (this.live.delete(session)) await session.close();
  }
}

/** Everything on one session, as a transaction needs. */
export const onlySession = (session: Session): Sessions => ({
  use: (work) => work(session),
  stream: (work) => work(session),
});
