import { type Diagnostic, locate } from "../../core/diagnostic.js";

export const jsonText = (document: unknown): string =>
  JSON.stringify(document, (_, value: unknown) => (typeof value === "bigint" ? String(value) : value), 2);

/** Every key is there, with null where the diagnostic has no place. */
export function diagnosticJson({ code, message, help, severity = "error", span, model }: Diagnostic): object {
  const { file = null, line = null, column = null } = span?.file.path ? locate(span) : {};
  return { code, message, help, severity, file, line, column, model };
}
