/** The first line of a CSV file, for seeds and sources alike. */
import { failure, type IngotError, type SourceFile, type Span } from "../../core/diagnostic.js";

export interface Header {
  readonly delimiter: string;
  /** Empty for a column that has none. */
  readonly names: readonly string[];
  readonly span: Span;
  /** Where the rows start in the file's text. */
  readonly rowsStart: number;
}

export const badCsv = (span: Span, message: string, help: string): IngotError =>
  failure({ code: "bad-csv", message, help, span });

export const headerHelp = "The first line must name the columns. Remove any title or notes above it.";

/** Spreadsheets write semicolons or tabs where the comma is the decimal mark. */
function likeliestDelimiter(line: string): string {
  const bare = line.replace(/"[^"]*"/g, "");
  const fields = (delimiter: string): number => bare.split(delimiter).length;
  return [",", ";", "\t", "|"].reduce((best, each) => (fields(each) > fields(best) ? each : best));
}

function splitNames(line: string, delimiter: string): string[] {
  const cells: string[] = [];
  for (const piece of line.split(delimiter)) {
    const insideQuotes = (cells.at(-1) ?? "").split('"').length % 2 === 0;
    cells.push(insideQuotes ? cells.pop() + delimiter + piece : piece);
  }
  return cells.map((cell) => cell.trim().replace(/^"(.*)"$/s, (_, name: string) => name.replaceAll('""', '"')));
}

/** A header is looked for only in this much of a file. */
export const HEADER_LENGTH = 2 ** 16;

/** Undefined for a file with nothing but blank lines. */
export function headerOf(file: SourceFile, declaredDelimiter?: string): Header | undefined {
  const top = file.text.slice(0, HEADER_LENGTH);
  const [whole = "", blank = "", line = ""] = /^([\r\n]*)((?:"[^"]*"|[^\r\n])*)(?:\r\n?|\n)?/.exec(top) ?? [];
  if (top.trim() === "") return undefined;
  const span = { file, start: blank.length, end: blank.length + line.length };
  if (/^sep=.$/i.test(line)) throw badCsv(span, `${file.path} starts with Excel's sep= line.`, "Remove that line.");
  const delimiter = declaredDelimiter ?? likeliestDelimiter(line);
  return { delimiter, names: splitNames(line, delimiter), span, rowsStart: whole.length };
}

/** A spreadsheet pads a title with empty cells. A few are common in a real header: an index, a spacer, a closing delimiter. */
export function refuseTitle({ names, span }: Header): void {
  if (2 * names.filter((name) => name === "").length <= names.length) return;
  throw badCsv(span, `Most columns of ${span.file.path} have no name.`, `${headerHelp} Delete unused columns.`);
}
