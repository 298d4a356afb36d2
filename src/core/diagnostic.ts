import type { DiagnosticCode } from "./codes.js";

/** A file as it was read, without a byte-order mark. `path` is what the user is shown. */
export interface SourceFile {
  readonly path: string;
  readonly text: string;
  /** For text that a template gave: the character at this offset as it was written, or the tag that gave it. */
  readonly origin?: ((offset: number) => Span | undefined) | undefined;
}

/** Half-open offsets into `file.text`, in UTF-16 units. */
export interface Span {
  readonly file: SourceFile;
  readonly start: number;
  readonly end: number;
}

export interface Diagnostic {
  /** Stable, in kebab case: scripts may match on it. */
  readonly code: DiagnosticCode;
  readonly message: string;
  /** The next step for the user. */
  readonly help: string;
  readonly span?: Span | undefined;
  /** An error when absent. */
  readonly severity?: "error" | "warning";
  readonly model?: string;
}

/** A mistake that the user can mend. Any other exception is a bug in ingot. */
export class IngotError extends Error {
  readonly diagnostics: readonly Diagnostic[];
  /** "usage" is bad arguments or configuration (exit 2); "failure" is a refusal or failed work (exit 1). */
  readonly kind: "usage" | "failure";

  constructor(diagnostics: readonly Diagnostic[], kind: "usage" | "failure" = "failure") {
    super(diagnostics.map((diagnostic) => diagnostic.message).join("\n"));
    this.name = "IngotError";
    this.diagnostics = diagnostics;
    this.kind = kind;
  }
}

export const failure = (diagnostic: Diagnostic): IngotError => new IngotError([diagnostic]);
export const usageError = (diagnostic: Diagnostic): IngotError => new IngotError([diagnostic], "usage");
export const warning = (diagnostic: Diagnostic): Diagnostic => ({ ...diagnostic, severity: "warning" });
export const isError = (diagnostic: Diagnostic): boolean => diagnostic.severity !== "warning";
export const hasCode = (error: unknown, ...codes: readonly DiagnosticCode[]): error is IngotError =>
  error instanceof IngotError && error.diagnostics.some(({ code }) => codes.includes(code));

/** The result, or the mistakes that stopped it. A bug is thrown, and so is what a cancelled `signal` led to. */
export async function orMistakes<T>(work: () => T | Promise<T>, signal?: AbortSignal): Promise<T | IngotError> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof IngotError && !signal?.aborted) return error;
    throw error;
  }
}

/** Without those that say the same of the same place. */
export function distinct(diagnostics: readonly Diagnostic[]): Diagnostic[] {
  const seen = new Set<string>();
  return diagnostics.filter(({ message, span }) => {
    const key = JSON.stringify([message, span?.file.path, span?.start]);
    return !seen.has(key) && seen.add(key);
  });
}

/** The place of nodes that ingot made itself. */
export const nowhere: Span = { file: { path: "", text: "" }, start: 0, end: 0 };

/** It is in text of the user's, and not in a node or a query that ingot made. */
export const isWritten = (span: Span | undefined): span is Span =>
  span !== undefined && span.file.path !== "" && span.file.path !== "<generated>";

/** The diagnostic, at `fallback` unless it has a place that the user wrote. */
export const placedOr = (diagnostic: Diagnostic, fallback: Span): Diagnostic =>
  isWritten(diagnostic.span) ? diagnostic : { ...diagnostic, span: fallback };

export const wholeFile = (path: string, text: string): Span => ({ file: { path, text }, start: 0, end: text.length });
export const textOf = (span: Span): string => span.file.text.slice(span.start, span.end);

export interface Location {
  readonly file: string;
  readonly line: number;
  readonly column: number;
  readonly lineText: string;
}

/** The span as the user wrote it, where a template gave its text. */
export function asTyped(span: Span): Span {
  const { file, start, end } = span;
  const [first, last] = [start, Math.max(start, end - 1)]
    .map((at) => file.origin?.(at))
    .map((each) => each && asTyped(each));
  if (!first) return span;
  return last?.file === first.file && last.end > first.start ? { ...first, end: last.end } : first;
}

/** Lines and columns count characters from 1. */
export function locate(given: Span): Location {
  const span = asTyped(given);
  const { path, text } = span.file;
  const linesBefore = text.slice(0, span.start).split("\n");
  const prefix = linesBefore.at(-1) ?? "";
  const [rest = ""] = text.slice(span.start).split("\n", 1);
  return { file: path, line: linesBefore.length, column: [...prefix].length + 1, lineText: (prefix + rest).trimEnd() };
}

/** `file:line:column`. */
export function placeOf(span: Span): string {
  const { file, line, column } = locate(span);
  return `${file}:${line}:${column}`;
}

/** For what the types cannot prove present. */
export function present<T>(value: T | undefined, what = "value"): T {
  if (value === undefined) throw new Error(`Internal error: a ${what} is missing.`);
  return value;
}
