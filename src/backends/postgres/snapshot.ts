/** One read-only transaction, in which all the tables of a connection are read. */
import PQueue from "p-queue";
import type pg from "pg";
import { failure, IngotError, present } from "../../core/diagnostic.js";
import { digest } from "../../core/fingerprint.js";
import { foreignLabel, type TableName, tableLabel } from "../../core/relation.js";
import { cancelled } from "../embedded/errors.js";
import { retrying } from "../remote/retry.js";
import { hasItsName, openTable, type PgTable, Redefined, wasRedefined } from "./catalog.js";
import { connect, hangUp, processOf, promptly, watchSilence } from "./connect.js";
import { isRefusal, mayPass, postgresError } from "./errors.js";

/** The text of a value must not depend on the server's or the user's defaults. All ends with the transaction. */
const settings = {
  TimeZone: "UTC",
  DateStyle: "ISO",
  // DuckDB reads this one with mixed signs too.
  IntervalStyle: "postgres_verbose",
  extra_float_digits: "3",
  bytea_output: "hex",
  synchronize_seqscans: "off",
  lock_timeout: "60s",
  // It waits while models are built.
  idle_in_transaction_session_timeout: "0",
};

const begin = [
  "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
  ...Object.entries(settings).map(([name, value]) => `SET LOCAL ${name} = '${value}'`),
].join("; ");

/** Not every server has these. With the second, a scan ends when ingot does, and its locks with it. */
const newerSettings = ["transaction_timeout = 0", "client_connection_check_interval = '1s'"];

export interface Server {
  readonly connection: string;
  readonly url: string;
  readonly tables: readonly TableName[];
  readonly signal: AbortSignal | undefined;
}

interface Transaction {
  readonly client: pg.Client;
  readonly process: string | undefined;
  /** By label. One that cannot be read fails only its own readers. */
  readonly tables: ReadonlyMap<string, PgTable | IngotError>;
}

/** A statement that fails leaves the transaction as it was. */
async function atSavepoint<T>(client: pg.Client, work: () => Promise<T>): Promise<T> {
  await client.query("SAVEPOINT ingot");
  const result = await work().catch(async (error: unknown) => {
    if (isRefusal(error) || error instanceof IngotError) await client.query("ROLLBACK TO ingot; RELEASE ingot");
    throw error;
  });
  await client.query("RELEASE ingot");
  return result;
}

/** Work was given up in the middle of a statement, for a `cause` that is not the server's. */
class Abandoned extends Error {}

export class Snapshot {
  private readonly turns = new PQueue({ concurrency: 1 });
  private transaction: Transaction | undefined;
  private client: pg.Client | undefined;
  /** Once it is set, every reader gets it. */
  private loss: unknown;
  /** What the run has been told so far: a digest of the rows of each query. */
  private readonly told = new Map<string, string>();
  private stopWatching = (): void => {};
  private readonly cut = (): void => void this.client?.connection.stream.destroy();

  constructor(private readonly server: Server) {
    server.signal?.addEventListener("abort", this.cut);
  }

  /** `work` may be called again. */
  use<T>(name: TableName, work: (client: pg.Client, table: PgTable) => Promise<T>): Promise<T> {
    const { connection, signal } = this.server;
    const attempt = async (): Promise<T> => {
      this.transaction ??= await this.open();
      const { client, tables } = this.watched(this.transaction);
      const table = present(tables.get(tableLabel(name)), "table");
      if (table instanceof IngotError) throw table;
      const checked = async (): Promise<T> => {
        const result = await work(client, table);
        return (await hasItsName(client, table)) ? result : Promise.reject(new Redefined());
      };
      return atSavepoint(client, checked).catch((error: unknown) => {
        if (mayPass(error) || !(isRefusal(error) || error instanceof IngotError)) this.drop();
        throw error;
      });
    };
    return this.turns.add(async () => {
      if (this.loss) throw this.loss;
      const isPassing = (error: unknown): boolean => error instanceof Redefined || mayPass(error);
      const once = (): Promise<T> => attempt().finally(() => this.stopWatching());
      return retrying(once, isPassing, signal).catch((error: unknown) => {
        if (error instanceof Abandoned) throw error.cause;
        const what = this.transaction ? foreignLabel({ connection, table: name }) : `connection ${connection}`;
        const explained = error instanceof Redefined ? this.unsteady() : postgresError(error, what);
        if (!this.transaction) this.loss = explained;
        throw explained;
      });
    });
  }

  /** Local work in the middle of a statement, during which the server has to wait. */
  async aside(work: () => Promise<void>): Promise<void> {
    this.stopWatching();
    await work().catch((cause: unknown) => Promise.reject(new Abandoned("", { cause })));
    if (this.transaction) this.watched(this.transaction);
  }

  /** Rows on which the run will build. If the connection breaks, a later snapshot will do only if it gives the same. */
  async witnessed<Row extends pg.QueryResultRow>(client: pg.Client, sql: string): Promise<Row[]> {
    const rows = await lastRows<Row>(client, sql);
    this.told.set(sql, digest(rows));
    return rows;
  }

  async close(): Promise<void> {
    this.loss ??= cancelled();
    this.server.signal?.removeEventListener("abort", this.cut);
    this.drop();
    await this.turns.onIdle();
  }

  private watched<T extends Omit<Transaction, "tables">>(transaction: T): T {
    this.stopWatching();
    this.stopWatching = watchSilence(transaction.client, this.server.url, transaction.process);
    return transaction;
  }

  private drop(): void {
    hangUp(this.client);
    [this.client, this.transaction] = [undefined, undefined];
  }

  private unsteady(): IngotError {
    return failure({
      code: "source-changed",
      message: `The tables of connection ${this.server.connection} changed, and the snapshot in which ingot was reading them is gone.`,
      help: "The connection broke, or a table is being replaced or altered. Run again: nothing was lost.",
    });
  }

  private async open(): Promise<Transaction> {
    const { connection, url, tables: names } = this.server;
    try {
      const client = await connect(url, (tried) => (this.client = tried));
      await promptly(client, begin);
      const { process } = this.watched({ client, process: await processOf(client) });
      for (const setting of newerSettings)
        await atSavepoint(client, () => client.query(`SET LOCAL ${setting}`)).catch(
          (error: unknown) => isRefusal(error) || Promise.reject(error),
        );
      const tables = new Map<string, PgTable | IngotError>();
      for (const name of names) {
        const opened = await atSavepoint(client, () => openTable(client, name, connection)).catch((error: unknown) => {
          const isOwn = error instanceof IngotError || (isRefusal(error) && !mayPass(error));
          return isOwn
            ? (postgresError(error, foreignLabel({ connection, table: name })) as IngotError)
            : Promise.reject(error);
        });
        tables.set(tableLabel(name), opened);
      }
      if (await wasRedefined(client)) throw new Redefined();
      for (const [sql, rows] of this.told) if (digest(await lastRows(client, sql)) !== rows) throw this.unsteady();
      return { client, process, tables };
    } catch (error) {
      this.drop();
      throw error;
    }
  }
}

/** Of the last of several statements. */
export async function lastRows<Row extends pg.QueryResultRow>(client: pg.Client, sql: string): Promise<Row[]> {
  return [await client.query<Row>(sql)].flat().at(-1)?.rows ?? [];
}
