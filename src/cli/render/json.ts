import { type Diagnostic, locate } from "../../core/diagnostic.js";
import { formatInstant, type Window } from "../../core/time.js";

export const jsonText = (document: unknown): string =>
  JSON.stringify(document, (_, value: unknown) => (typeof value === "bigint" ? String(value) : value), 2);

/** `["2026-04-09", "2026-04-13"]`. */
export const windowJson = (window: Window): [string, string] => [
  formatInstant(window.start),
  formatInstant(window.end),
];

/** Every key is there, with null where the diagnostic has no place. */
export function diagnosticJson({ code, message, help, severity = "error", span, model }: Diagnostic): object {
  const { file = null, line = null, column = null } = span?.file.path ? locate(span) : {};
  return { code, message, help, severity, file, line, column, model };
}
