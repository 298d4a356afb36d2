/** A seed's file: its header, and its rows in the form that DuckDB's strict reader takes. */
import { readFile, stat } from "node:fs/promises";
import { type SourceFile, type Span, wholeFile } from "../../core/diagnostic.js";
import { limits } from "../../core/limits.js";
import type { Seed } from "../../core/model/project.js";
import { sameName } from "../../core/types.js";
import { decodeText, shownPath } from "../../project/files.js";
import { badCsv, type Header, headerOf, refuseTitle } from "../csv/header.js";

export type SeedFile = SourceFile & Header;

/** DuckDB wants one kind of line end in a file. Where they are all alike, those inside values stay as they are. */
const withOneLineEnd = (text: string): string => (/(?<!\r)\n/.test(text) ? text.replaceAll("\r\n", "\n") : text);

/** A line of nothing but spaces is blank, unless it is inside a quoted value. */
const withoutSpaceLines = (text: string): string =>
  /^[ ]+$/m.test(text) ? text.replace(/("[^"]*")|^[ ]+$/gm, "$1") : text;

export async function readSeedFile(root: string, seed: Seed): Promise<SeedFile> {
  const path = shownPath(root, seed.path);
  const start = wholeFile(path, "");
  const size = await stat(seed.path).then(
    ({ size }) => size,
    () => undefined,
  );
  if (size === undefined)
    throw badCsv(seed.span, `There is no file ${path}.`, "Put it there, or correct the seed's path.");
  if (size > limits.seedBytes) {
    const message = `${path} is larger than ${limits.seedBytes / 2 ** 20} MiB.`;
    throw badCsv(start, message, "Declare it as a source with a `path`, which is read in place.");
  }
  const written = withOneLineEnd(decodeText(path, await readFile(seed.path)));
  const header = headerOf({ path, text: written }, seed.delimiter);
  if (!header) throw badCsv(start, `${path} is empty.`, "Give it a first line that names the columns.");
  refuseTitle(header);
  const { span } = header;
  const names = header.names.map((name) => seed.rename?.(name) ?? name);
  const repeated = names.find((name, index) => name && names.findIndex((other) => sameName(name, other)) < index);
  if (repeated) throw badCsv(span, `${path} has two columns named ${repeated}.`, "Rename one of them.");
  return { ...header, names, path, text: names.length > 1 ? withoutSpaceLines(written) : written };
}

/** Without the blank lines at the end, which would be rows in a file of one column. */
export function rowsText({ text, rowsStart }: SeedFile): string {
  let end = text.length;
  while (end > rowsStart && "\r\n".includes(text.charAt(end - 1))) end--;
  return text.slice(rowsStart, end);
}

/** The place of a line of `rowsText`, counted from 1. */
export function rowSpan(file: SourceFile & Pick<Header, "rowsStart">, line: number): Span {
  let start = file.rowsStart;
  for (let passed = 1; passed < line; passed++) start = file.text.indexOf("\n", start) + 1 || start;
  return { file, start, end: start };
}

/** The place of the first cell that holds exactly this value. */
export function valueSpan(file: SeedFile, value: string): Span {
  const { text, delimiter } = file;
  const isEdge = (at: number): boolean => `\r\n" ${delimiter}`.includes(text.charAt(at));
  let start = text.indexOf(value, file.rowsStart);
  while (start >= 0 && !(isEdge(start - 1) && isEdge(start + value.length))) start = text.indexOf(value, start + 1);
  return start < 0 ? { file, start: 0, end: 0 } : { file, start, end: start + value.length };
}
