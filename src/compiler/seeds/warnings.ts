/** What a seed may mean, but more likely holds by accident. */
import type { Diagnostic, Span } from "../../core/diagnostic.js";
import type { SeedFile } from "./file.js";

export const textColumn = (span: Span, name: string, value: string): Diagnostic => ({
  code: "text-column",
  message: `Column ${name} looks like numbers or dates, but is loaded as text because of "${value.slice(0, 100)}".`,
  help: "Write numbers as 1234.5, dates as 2026-01-31 and a missing value as nothing. If it is text, declare it VARCHAR.",
  span,
});

/** A spreadsheet leaves rows of bare delimiters below its data. */
export function emptyLastRow(file: SeedFile): Diagnostic | undefined {
  const { text, delimiter, names } = file;
  const row = delimiter.repeat(names.length - 1);
  if (row === "" || !text.trimEnd().endsWith(`\n${row}`)) return undefined;
  const start = text.lastIndexOf(row);
  return {
    code: "empty-row",
    message: `${file.path} ends in a row without values, which is loaded as NULLs.`,
    help: "Remove it. If it is meant, move it above another row.",
    span: { file, start, end: start + row.length },
  };
}
