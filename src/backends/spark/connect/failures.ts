/** What a failed call means. */
import { status } from "@grpc/grpc-js";
import { failure, type IngotError } from "../../../core/diagnostic.js";
import type { SparkTarget } from "../../../core/model/target.js";
import { addressOf, cannotConnect, loginRefused, statementFailed } from "../errors.js";
import { CallFailure, type Channel } from "./channel.js";

const hasStatus = (cause: unknown, ...codes: status[]): boolean =>
  cause instanceof CallFailure && codes.includes(cause.status);

const isRefusal = (cause: unknown): boolean => hasStatus(cause, status.UNAUTHENTICATED, status.PERMISSION_DENIED);

/** The server does not have the session, the statement or the place in its result that a request named. */
export const isForgotten = ({ message }: CallFailure): boolean => /^\[INVALID_(HANDLE|CURSOR)\./.test(message);

/** The statement may well be running still. */
export const isBreak = (cause: CallFailure): boolean =>
  cause.facts
    ? cause.message.startsWith("[INVALID_CURSOR.DISCONNECTED]")
    : hasStatus(cause, status.UNAVAILABLE, status.CANCELLED, status.INTERNAL, status.DEADLINE_EXCEEDED);

/** Why the server no longer knows what a request named. */
export function whyForgotten({ message }: CallFailure): string {
  if (message.startsWith("[INVALID_HANDLE.SESSION_"))
    return "the server has restarted or ended the session, and so lost ingot's settings";
  if (message.startsWith("[INVALID_HANDLE.OPERATION_NOT_FOUND]")) return "the statement did not reach the server";
  return message.startsWith("[INVALID_") ? "the server has given up the statement or its result" : message;
}

export function openingFailure(target: SparkTarget, cause: unknown): IngotError {
  if (isRefusal(cause)) return loginRefused(target, cause);
  // Spark's text names the setting that it would not take.
  if (cause instanceof CallFailure && cause.facts) return statementFailed(cause.message);
  const isOther = hasStatus(cause, status.UNIMPLEMENTED, status.UNKNOWN, status.INTERNAL);
  const reason = isOther ? `it answers in another protocol (${(cause as Error).message})` : cause;
  return cannotConnect(target, reason, "a Spark Connect server");
}

export const tooOld = (target: SparkTarget): IngotError =>
  failure({
    code: "spark-version",
    message: `Spark Connect at ${addressOf(target)} is older than Spark 4.0: it would not say when it has lost a session.`,
    help: `Point the target "${target.name}" at a Thrift server, with \`transport: tcp\`.`,
  });

/** A status holds only the outermost exception. Where that wraps the real one, the chain is asked for. */
export async function statementFailure(channel: Channel, { message, facts }: CallFailure): Promise<IngotError> {
  const error = facts?.get("errorId");
  if (!error || !message.includes("[TASK_WRITE_FAILED]")) return statementFailed(message);
  const { causes } = await channel.call("FetchErrorDetails", { error }, 5).catch(() => ({ causes: [] }));
  const chain = causes.map((cause) => `${cause.classes[0]}: ${cause.message}`);
  return statementFailed(chain.join("\nCaused by: ") || message);
}
