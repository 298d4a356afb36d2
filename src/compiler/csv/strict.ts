/** DuckDB's CSV reader with nothing left to guess. Only then do its errors name a line. */
import { hasCode, type IngotError } from "../../core/diagnostic.js";
import { quoteText } from "../../core/quote.js";
import { literalGlob } from "../../core/relation.js";
import { type Field, typeText } from "../../core/types.js";

/** The `columns` argument of read_csv. */
export function csvColumns(columns: readonly Field[]): string {
  const typed = columns.map(({ name, type }) => `${quoteText(name)}: ${quoteText(typeText(type))}`);
  return `{${typed.join(", ")}}`;
}

export function strictCsv(path: string, columns: readonly Field[], delimiter: string, header: boolean): string {
  return `read_csv(${quoteText(literalGlob(path))}, auto_detect = false, header = ${header}, hive_partitioning = false,
    delim = ${quoteText(delimiter)}, quote = '"', escape = '"', columns = ${csvColumns(columns)})`;
}

export const isReadError = (error: unknown): error is IngotError =>
  hasCode(error, "query-failed", "bad-csv", "bad-encoding");

export interface BadRow {
  /** From 1, where the error says. */
  readonly line: number | undefined;
  /** Completes "This row ...". */
  readonly problem: string;
  readonly help: string;
}

/** What an error of `strictCsv` says of the file. Undefined for any other error. */
export function badRowIn(error: unknown, columns: readonly Field[], delimiter: string): BadRow | undefined {
  if (!isReadError(error)) return undefined;
  const { message } = error;
  const [, number] = /CSV Error on Line: (\d+)/.exec(message) ?? [];
  const line = number === undefined ? undefined : Number(number);
  const [, column, value] = /converting column "(.*?)"\. Could not convert string (".*?") to/.exec(message) ?? [];
  const misfit = columns.find(({ name }) => name === column);
  if (misfit) {
    const problem = `has ${value} in ${column}, which is ${typeText(misfit.type)}`;
    return { line, problem, help: misfitHelp };
  }
  if (message.includes("Invalid unicode"))
    return { line, problem: "is not UTF-8 text", help: "Save the file as CSV in UTF-8." };
  const quoting = `Put a value that holds a quote, a line break or ${JSON.stringify(delimiter)} in double quotes, and double the quotes in it.`;
  if (message.includes("Expected Number of Columns")) {
    const help = `The first line must name the columns, with no title above it. ${quoting}`;
    return { line, problem: `does not have as many values as the header, which has ${columns.length}`, help };
  }
  return { line, problem: "is not valid CSV", help: `${quoting} Use one kind of line end.` };
}

export const misfitHelp = "Correct the value or the column's type. Write numbers as 1234.5 and dates as 2026-01-31.";
