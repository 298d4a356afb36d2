/** DuckDB's errors as one message each, without the SQL that ingot wrote. */
import { type Diagnostic, failure, IngotError, type Span, textOf } from "../../core/diagnostic.js";

export const cancelled = (): IngotError =>
  failure({
    code: "cancelled",
    message: "Cancelled.",
    help: "Unfinished work was rolled back. Run again to finish it.",
  });

const causes = [
  {
    signs: ["No space left on device", "Disk quota exceeded", "File too large"],
    code: "disk-full",
    help: "The disk is full. Committed data is safe: free some space and run again.",
  },
  {
    signs: ["Permission denied", "Read-only file system", "read-only mode"],
    code: "not-writable",
    help: "Check the permissions of the file and of its folder, and `read_only` in the target. Commands that only read cannot change the database.",
  },
  {
    signs: ["Out of Memory Error"],
    code: "out-of-memory",
    help: "Use fewer --jobs or a smaller --batch-size, or raise memory_limit in the target's settings.",
  },
  {
    signs: ["already exists!"],
    code: "query-failed",
    help: "Drop what has that name first, or choose another name.",
  },
  {
    signs: ["Catalog Error: Table with name"],
    code: "missing-table",
    help: "Build or load that table first, or correct its name.",
  },
  {
    signs: ["Invalid unicode", "invalid UTF-8", "UTF-16 encoding"],
    code: "bad-encoding",
    help: "Save the file as UTF-8. Other encodings, such as UTF-16 and Latin-1, are not guessed.",
  },
  {
    signs: ["Error when sniffing file"],
    code: "bad-csv",
    help: "Give every row as many values as the header, close every quote, and use one kind of line end.",
  },
  {
    signs: ["Conversion Error"],
    code: "query-failed",
    help: "Correct the value or the declared type, or use TRY_CAST to turn such values into NULL.",
  },
] as const;

// What follows one of these is a quotation of the statement, or advice on options that only ingot can set.
const trailers = [
  "LINE ",
  "Possible fixes",
  "Possible solution",
  "Possible Solution",
  "The search space",
  "Stack Trace",
];

/** The engine's explanation on one line. */
export function engineMessage(error: unknown): string {
  const lines = (error instanceof Error ? error.message : String(error)).split("\n").map((line) => line.trim());
  const end = lines.findIndex((line) => trailers.some((trailer) => line.startsWith(trailer)));
  const file = lines.find((line) => line.startsWith("file = "))?.slice("file = ".length);
  const message = (end > 0 ? lines.slice(0, end) : lines).filter(Boolean).slice(0, 6).join(" ");
  return (message.length > 800 ? `${message.slice(0, 800)}…` : message) + (file ? ` (in ${file})` : "");
}

/** A failure that DuckDB pointed at in its statement. */
class PointedError extends IngotError {
  constructor(
    diagnostic: Diagnostic,
    readonly line: number,
    /** That line from the caret on. */
    readonly rest: string,
  ) {
    super([diagnostic]);
  }
}

function pointed(diagnostic: Diagnostic, error: unknown): IngotError {
  const [, quoted = "", line, margin = ""] = /^(LINE (\d+): .*)\n( *)\^/m.exec(String(error)) ?? [];
  const rest = quoted.slice(margin.length).replace(/\.{3}$/, "");
  return rest ? new PointedError(diagnostic, Number(line), rest) : failure(diagnostic);
}

/** Shows a failure in `sql`, which its statement held after at most a few lines of ingot's own. */
export function placedIn(sql: Span, error: unknown): unknown {
  if (!(error instanceof IngotError)) return error;
  let span = sql;
  if (error instanceof PointedError) {
    const before = textOf(sql).split("\n").slice(0, error.line).join("\n");
    const at = before.lastIndexOf(error.rest.trimEnd());
    if (at >= 0) span = { ...sql, start: sql.start + at, end: sql.start + at };
  }
  return new IngotError(
    error.diagnostics.map((each) => ({ ...each, span: each.span ?? span })),
    error.kind,
  );
}

export function duckDbError(error: unknown, signal?: AbortSignal): IngotError {
  if (error instanceof IngotError) return error;
  if (signal?.aborted) return cancelled();
  const message = engineMessage(error);
  const cause = causes.find(({ signs }) => signs.some((sign) => message.includes(sign)));
  const help = cause?.help ?? "Correct the SQL or the data that DuckDB names, and run again.";
  return pointed({ code: cause?.code ?? "query-failed", message, help }, error);
}
