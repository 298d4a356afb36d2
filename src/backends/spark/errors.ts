import { failure, hasCode, IngotError } from "../../core/diagnostic.js";
import type { SparkTarget } from "../../core/model/target.js";
import { bytesOf } from "./sizes.js";

export const addressOf = ({ host, port }: SparkTarget): string => `${host}:${port}`;

const hideSecrets = (text: string, { password, token }: SparkTarget): string =>
  [password, token].reduce<string>((rest, secret) => (secret ? rest.replaceAll(secret, "***") : rest), text);

const reasonOf = (cause: unknown, target: SparkTarget): string => {
  const { message, code } = cause as { message?: string; code?: string };
  const [line = ""] = hideSecrets(message || code || String(cause), target).split("\n", 1);
  if (/SSL routines.*wrong version number/.test(line)) return "it answers without TLS";
  return line.trim().replace(/\.$/, "");
};

export const loginRefused = (target: SparkTarget, cause: unknown): IngotError =>
  failure({
    code: "spark-login",
    message: `Spark at ${addressOf(target)} refused the login: ${reasonOf(cause, target)}.`,
    help: `Check user, password and token of the target "${target.name}".`,
  });

/** `server` is what should be listening. */
export const cannotConnect = (target: SparkTarget, cause: unknown, server: string): IngotError =>
  failure({
    code: "spark-unreachable",
    message: `Cannot connect to Spark at ${addressOf(target)}: ${reasonOf(cause, target)}.`,
    help: `Check that ${server} runs there, and that transport and tls of the target "${target.name}" match it.`,
  });

export const connectionLost = (target: SparkTarget, cause: unknown): IngotError =>
  failure({
    code: "spark-connection-lost",
    message: `Lost the connection to Spark at ${addressOf(target)}: ${reasonOf(cause, target)}.`,
    help: "Run the command again when the server is back. Each write is either committed whole or not at all.",
  });

/** A signal that ingot aborted itself carries the reason. */
export const cancelled = (signal: AbortSignal): IngotError =>
  signal.reason instanceof IngotError
    ? signal.reason
    : failure({ code: "cancelled", message: "Cancelled.", help: "Run the command again to finish the work." });

export const timedOut = (seconds: number | undefined): IngotError =>
  failure({
    code: "spark-timeout",
    message: `Spark stopped a statement that ran ${seconds === undefined ? "past the server's limit" : `for over ${seconds} seconds`}.`,
    help: "Raise the query timeout of the target or of the server, or run a smaller window.",
  });

const ERROR_CLASS = /\[([A-Z][A-Z0-9_]+(?:\.[A-Z0-9_]+)*)\] /;
const JAVA_CLASSES =
  /^(?:(?:[a-z]\w*\.)+[A-Z][\w$]*: |Error running query: |Job aborted due to stage failure: [^\n]*?\(TID \d+\) \([^)]*\): )+/;
// What follows the message: the SQL state, an excerpt of generated SQL, a plan, or the stack.
const TRAILER = / SQLSTATE: |\n== SQL|\n\s+at |\nCaused by/;
const TOO_LARGE = /is bigger than spark\.driver\.maxResultSize \(([^)]+)\)/;
// Advice on session options that ingot sets itself.
const ANSI_ADVICE = / If necessary set "?spark\.sql\.ansi\.enabled"? to "?false"? to bypass this error\./;

/** What fails once a task has begun to write is reported as the cause of a failed write. On Spark 3.5 it may have no class. */
function withoutWriteFailure(report: string): string {
  if (ERROR_CLASS.exec(report)?.[1] !== "TASK_WRITE_FAILED") return report;
  const causes = report.split("\nCaused by: ").slice(1);
  return causes.find((cause) => /^\S+: \[(?!TASK_WRITE_FAILED)[A-Z]/.test(cause)) ?? causes.at(-1) ?? report;
}

/** A Java exception as one line that starts with Spark's error class. Wrappers repeat the class, so the last one counts. */
export function sparkMessage(report: string): string {
  const [head = ""] = withoutWriteFailure(report).split(TRAILER, 1);
  const classed = [...head.matchAll(new RegExp(ERROR_CLASS, "g"))];
  const start = classed.findLast((match) => match[1] === classed[0]?.[1])?.index;
  const message = start === undefined ? head.replace(JAVA_CLASSES, "") : head.slice(start);
  return message.replace(ANSI_ADVICE, "").replace(/\s+/g, " ").trim().slice(0, 1000);
}

const REMEDIES: readonly (readonly [cause: RegExp, help: string])[] = [
  [
    TOO_LARGE,
    "Raise that setting on the server. An export gets round it if the user may create tables in the schema that ends in __ingot.",
  ],
  [
    /Invalid bit-packed run/,
    "This Spark's fast reader rejects small Parquet files that DuckDB wrote. Set spark.sql.parquet.enableVectorizedReader=false on the server.",
  ],
];

export const statementFailed = (report: string): IngotError =>
  failure({
    code: "spark-error",
    message: `Spark: ${sparkMessage(report) || "the statement failed and the server gave no reason."}`,
    help:
      REMEDIES.find(([cause]) => cause.test(report))?.[1] ??
      "To see the SQL that was sent, run `ingot explain MODEL --show-sql` with this target.",
  });

/** The server answered, and refused the statement or failed in it. */
export const isStatementFailure = (error: unknown): error is IngotError => hasCode(error, "spark-error");

/** The most bytes that the driver takes, if a statement failed for having more. */
export const driverLimit = (error: unknown): number | undefined =>
  isStatementFailure(error) ? bytesOf(TOO_LARGE.exec(error.message)?.[1]) : undefined;

/** Such as `TABLE_OR_VIEW_NOT_FOUND`, without a subclass. Undefined for an error that is not Spark's. */
export function errorClassOf(error: unknown): string | undefined {
  if (!(error instanceof Error) || !error.message.startsWith("Spark: [")) return undefined;
  return ERROR_CLASS.exec(error.message)?.[1]?.split(".")[0];
}
