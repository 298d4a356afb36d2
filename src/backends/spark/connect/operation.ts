/**
 * One statement, from sending it to its last response. It is sent once and never again. When its stream breaks, or
 * the server ends the stream as it does every two minutes, a new one goes on after the last response that was read.
 */
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { IngotError } from "../../../core/diagnostic.js";
import type { SparkTarget } from "../../../core/model/target.js";
import { cancelled, connectionLost, timedOut } from "../errors.js";
import { connectSeconds } from "../session.js";
import { CallFailure, type Channel, type Stream } from "./channel.js";
import { isBreak, isForgotten, statementFailure, whyForgotten } from "./failures.js";
import { BY_OPERATION, type Plan, type Response } from "./protocol.js";

const PAUSE_MILLISECONDS = 100;
/** How long tidying up may take. */
export const CHORE_SECONDS = 5;

export interface OperationContext {
  readonly target: SparkTarget;
  readonly channel: Channel;
  /** Ends the session, and with it whatever runs there. */
  close(): Promise<void>;
}

export class Operation {
  private readonly id = randomUUID();
  private readonly patience: number;
  private stream: Stream | undefined;
  private after: string | undefined;
  /** When the stream broke, if the server has not been heard since. */
  private brokenSince: number | undefined;
  /** In milliseconds. The time that a slow reader takes is not the statement's. */
  private waited = 0;

  constructor(
    private readonly context: OperationContext,
    private readonly signal: AbortSignal | undefined,
  ) {
    this.patience = connectSeconds(context.target);
  }

  async *responses(plan: Plan): AsyncGenerator<Response> {
    const { channel } = this.context;
    try {
      if (!channel.isOpen) throw await this.lost("the connection was closed");
      if (!(await this.watched(() => channel.isReachable(this.patience))))
        throw await this.lost(`it could not be reached again in ${this.patience} seconds`);
      const options = [{ reattach: { allowed: true } } as const];
      this.stream = channel.stream("ExecutePlan", { operation: this.id, plan, options });
      for (let response = await this.next(); !response.complete; response = await this.next()) yield response;
    } finally {
      this.stream?.cancel();
      // Frees the result on the server, and stops a statement whose reader has left.
      if (this.stream) channel.call("ReleaseExecute", { operation: this.id, all: {} }, CHORE_SECONDS).catch(() => {});
    }
  }

  private async next(): Promise<Response> {
    const { channel } = this.context;
    for (;;) {
      const stream = this.stream ?? channel.stream("ReattachExecute", { operation: this.id, after: this.after });
      this.stream = stream;
      const started = performance.now();
      const outcome = await this.watched(() => stream.next().catch((cause: CallFailure) => cause));
      if (outcome instanceof CallFailure) await this.survive(outcome, started);
      else if (outcome) {
        [this.after, this.brokenSince] = [outcome.id, undefined];
        return outcome;
      }
      await this.watched(() => sleep(outcome ? PAUSE_MILLISECONDS : 0));
      if (!channel.isOpen) throw await this.lost("the connection was closed");
      this.stream = undefined;
    }
  }

  /** Returns if another stream is worth trying. `started` is when the wait on the failed one began. */
  private async survive(cause: CallFailure, started: number): Promise<void> {
    if (isBreak(cause)) {
      // A proxy may cut each stream of a long, quiet statement, or be slow to say that the server is gone.
      if (performance.now() - started > this.patience * 500) await this.watched(() => this.ping());
      this.brokenSince ??= performance.now();
      if (performance.now() - this.brokenSince > this.patience * 1000) throw await this.lost(cause);
      return;
    }
    if (isForgotten(cause)) throw await this.lost(whyForgotten(cause));
    // Only Spark's own error says that the statement has ended. A gateway's does not.
    throw cause.facts ? await statementFailure(this.context.channel, cause) : await this.lost(cause);
  }

  /** Waits for the server, unless the user cancels, the time is up or the server falls silent. */
  private async watched<T>(wait: () => Promise<T>): Promise<T> {
    const { signal } = this;
    const limit = this.context.target.queryTimeoutSeconds;
    const started = performance.now();
    let stop = (_why: unknown): void => {};
    const abort = (): void => stop(signal && cancelled(signal));
    // A timer overflows at 25 days.
    const left = Math.min((limit ?? Number.POSITIVE_INFINITY) * 1000 - this.waited, 2 ** 31 - 1);
    const timeout = limit && setTimeout(() => stop(timedOut(limit)), left);
    const pulse = setInterval(() => this.ping().catch(stop), this.patience * 1000);
    signal?.addEventListener("abort", abort);
    try {
      if (signal?.aborted) throw cancelled(signal);
      return await new Promise<T>((resolve, reject) => {
        stop = reject;
        wait().then(resolve, reject);
      });
    } catch (why) {
      if (!(why instanceof IngotError)) throw await this.lost(why);
      if (this.stream) await this.interrupt();
      throw why;
    } finally {
      clearTimeout(timeout);
      clearInterval(pulse);
      signal?.removeEventListener("abort", abort);
      this.waited += performance.now() - started;
    }
  }

  /** A running statement sends nothing, and a server hangs up on gRPC's own pings. Only silence is a failure here. */
  private async ping(): Promise<void> {
    const seconds = 2 * this.patience;
    try {
      await this.context.channel.call("Config", { change: { get: { keys: [] } } }, seconds);
      this.brokenSince = undefined;
    } catch (cause) {
      if (cause instanceof CallFailure && cause.isLate) throw new Error(`no answer in ${3 * this.patience} seconds`);
    }
  }

  /** A statement that is still on its way cannot be interrupted, but a closed session refuses it. */
  private async interrupt(): Promise<void> {
    const { operations } = await this.context.channel
      .call("Interrupt", { by: BY_OPERATION, operation: this.id }, CHORE_SECONDS)
      .catch(() => ({ operations: [] as string[] }));
    if (!operations.includes(this.id)) await this.context.close();
  }

  private async lost(cause: unknown): Promise<IngotError> {
    await this.context.close();
    return connectionLost(this.context.target, cause);
  }
}
