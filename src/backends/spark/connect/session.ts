import { type RecordBatch, RecordBatchReader } from "apache-arrow";
import { failure } from "../../../core/diagnostic.js";
import type { SparkTarget } from "../../../core/model/target.js";
import type { Field } from "../../../core/types.js";
import { sparkType } from "../../../dialects/spark/types.js";
import { cancelled } from "../errors.js";
import { type Cell, connectSeconds, type RawResult, type Session, type Settings, type Upload } from "../session.js";
import { bytesOf } from "../sizes.js";
import { byPosition } from "../wire.js";
import { fromSpark, halves, sentType, toSpark } from "./batches.js";
import { cellRows } from "./cells.js";
import { Channel } from "./channel.js";
import { openingFailure, tooOld } from "./failures.js";
import { CHORE_SECONDS, Operation } from "./operation.js";
import type { Plan, Relation } from "./protocol.js";

/** The form of Arrow that is read here. */
const arrowSettings: Settings = {
  "spark.sql.execution.arrow.useLargeVarTypes": "false",
  "spark.sql.execution.arrow.compression.codec": "none",
  "spark.sql.execution.arrow.maxRecordsPerBatch": "10000",
};

const LIMIT_OPTION = "spark.connect.grpc.maxInboundMessageSize";
const DEFAULT_LIMIT = 128 * 2 ** 20;
/** For what a request holds besides its rows. */
const REQUEST_BYTES = 10_000;
const UPLOAD_VIEW = "ingot_upload";

const rowTooLarge = (limit: number): Error =>
  failure({
    code: "row-too-large",
    message: `A row is larger than the ${limit} bytes that the server takes in one message.`,
    help: `Raise ${LIMIT_OPTION} on the server, or give the target a staging folder.`,
  });

export class ConnectSession implements Session {
  private messageLimit: number | undefined;
  private closing: Promise<void> | undefined;

  private constructor(
    private readonly target: SparkTarget,
    private readonly channel: Channel,
  ) {}

  static async open(target: SparkTarget, settings: Settings, signal?: AbortSignal): Promise<ConnectSession> {
    if (signal?.aborted) throw cancelled(signal);
    let channel: Channel | undefined;
    const abort = (): void => channel?.close();
    signal?.addEventListener("abort", abort);
    // A server stores a setting that it does not know, and refuses only one that it will not change.
    const pairs = Object.entries({ ...arrowSettings, ...settings }).map(([key, value]) => ({ key, value }));
    let instance: string;
    try {
      channel = new Channel(target);
      ({ instance } = await channel.call("Config", { change: { set: { pairs } } }, connectSeconds(target)));
    } catch (cause) {
      channel?.close();
      throw signal?.aborted ? cancelled(signal) : openingFailure(target, cause);
    } finally {
      signal?.removeEventListener("abort", abort);
    }
    const session = new ConnectSession(target, channel);
    channel.pin(instance);
    if (instance) return session;
    await session.close();
    throw tooOld(target);
  }

  get isOpen(): boolean {
    return this.closing === undefined;
  }

  async run(sql: string, signal?: AbortSignal): Promise<RawResult> {
    const relation = { sql: { text: sql } };
    const looked = /^(SHOW|DESCRIBE) /.test(sql) ? await this.lookUp(relation, signal) : undefined;
    const result = looked ?? (await this.result({ relation }, signal));
    // Thrift's answer to a statement that has no columns.
    return result.names.length > 0 ? result : { names: ["Result"], rows: [] };
  }

  async *batches(sql: string, columns: readonly Field[], signal?: AbortSignal): AsyncGenerator<RecordBatch> {
    const items = columns.map(({ type }, index) => `CAST(c${index} AS ${sparkType(sentType(type))}) AS c${index}`);
    const text = `SELECT ${items.join(", ")}\nFROM ${byPosition(sql, columns)}`;
    for await (const batch of this.arrow({ relation: { sql: { text } } }, signal))
      if (batch.numRows > 0) yield fromSpark(batch, columns);
  }

  async upload(upload: Upload, signal?: AbortSignal): Promise<void> {
    const limit = this.messageLimit ?? (await this.askLimit());
    const arrow = toSpark(upload.batches, upload.columns);
    if (arrow.length + REQUEST_BYTES > limit) {
      const parts = halves(upload.batches);
      if (!parts) throw rowTooLarge(limit);
      for (const batches of parts) await this.upload({ ...upload, batches }, signal);
      return;
    }
    const view: Relation = { alias: { name: UPLOAD_VIEW, of: { local: { arrow } } } };
    const relation = { sql: { text: upload.statement(`SELECT * FROM ${UPLOAD_VIEW}`) } };
    await this.result({ relation: { with: { relation, views: [view] } } }, signal);
  }

  close(): Promise<void> {
    this.closing ??= this.channel
      .call("ReleaseSession", {}, CHORE_SECONDS)
      .catch(() => {})
      .then(() => this.channel.close());
    return this.closing;
  }

  /** As a command, a lookup waits for no executor. But then its answer must fit one batch, or there is none. */
  private async lookUp(relation: Relation, signal: AbortSignal | undefined): Promise<RawResult | undefined> {
    const answer = await this.result({ command: { sql: { relation } } }, signal).catch((error: Error) => {
      if (!error.message.includes("remaining batches")) throw error;
    });
    return answer?.names.length ? answer : undefined;
  }

  /** If the connection is at fault, the statement that follows says so. */
  private async askLimit(): Promise<number> {
    const { pairs } = await this.channel
      .call("Config", { change: { get: { keys: [LIMIT_OPTION] } } }, connectSeconds(this.target))
      .catch(() => ({ pairs: [] }));
    this.messageLimit = bytesOf(pairs[0]?.value);
    return this.messageLimit ?? DEFAULT_LIMIT;
  }

  private async *arrow(plan: Plan, signal: AbortSignal | undefined): AsyncGenerator<RecordBatch> {
    const operation = new Operation({ target: this.target, channel: this.channel, close: () => this.close() }, signal);
    for await (const { batch, command } of operation.responses(plan)) {
      const bytes = (batch ?? command?.relation?.local)?.arrow;
      // The copy is aligned, as Arrow's buffers must be.
      if (bytes) yield* RecordBatchReader.from(new Uint8Array(bytes));
    }
  }

  private async result(plan: Plan, signal: AbortSignal | undefined): Promise<RawResult> {
    let names: string[] = [];
    const pages: Cell[][][] = [];
    for await (const batch of this.arrow(plan, signal)) {
      names = batch.schema.fields.map(({ name }) => name);
      pages.push(cellRows(batch));
    }
    return { names, rows: pages.flat() };
  }
}
