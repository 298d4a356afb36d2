/** Files as something that can stand in FROM. */
import { type FileSet, literalGlob } from "../../core/relation.js";
import { type Field, isInteger, isNested, typeText } from "../../core/types.js";
import { quoteName, quoteText } from "./quote.js";

/** Reads these files in place of the glob, and names each row's file in an extra column. */
export interface FileChoice {
  readonly paths: readonly string[];
  readonly fileColumn?: string | undefined;
}

// Left alone, the sniffer drops leading rows that look ragged, rows that start with `#`, and apostrophes around a value.
const csvOptions = ({ delimiter }: FileSet): string[] => [
  ...(delimiter === undefined ? [] : [`delim = ${quoteText(delimiter)}`]),
  `header = true, skip = 0, comment = '', quote = '"', escape = '"', union_by_name = true`,
];

/** Only ISO dates are recognised: whether 01/02/2026 is in January is not for a reader to guess. */
function inferring(files: FileSet): string[] {
  const { format } = files;
  if (format === "csv") return [...csvOptions(files), "dateformat = '%Y-%m-%d'", "timestampformat = 'iso'"];
  if (format === "json") return ["union_by_name = true", "dateformat = 'iso'", "timestampformat = 'iso'"];
  return ["union_by_name = true"];
}

/** Text is read as it is written, so that `007` keeps its zeros and no file's types depend on its neighbours. */
function verbatim(files: FileSet, columns: readonly Field[]): string[] {
  const { format } = files;
  const common = ["hive_types_autocast = false", "allow_empty = true"];
  if (format === "csv") return [...csvOptions(files), "all_varchar = true", ...common];
  if (format !== "json") return ["union_by_name = true", ...common];
  const read = ({ type }: Field): string =>
    isNested(type) || type.kind === "JSON" || type.kind === "DECIMAL" ? typeText(type) : "VARCHAR";
  const entries = columns.map((column) => `${quoteText(column.name)}: ${quoteText(read(column))}`);
  return [`columns = {${entries.join(", ")}}`, ...common];
}

function typed({ name, type }: Field, fromText: boolean): string {
  const column = quoteName(name);
  const cast = `CAST(${column} AS ${typeText(type)})`;
  if (!fromText || !isInteger(type)) return `${cast} AS ${column}`;
  // A cast would round `1.5` in silence.
  const complaint = quoteText(`Column ${name} is ${typeText(type)}, but a file holds the fraction `);
  const fraction = `contains(${column}, '.') AND CAST(${column} AS DOUBLE) % 1 <> 0`;
  return `CASE WHEN ${fraction} THEN error(${complaint} || ${column}) ELSE ${cast} END AS ${column}`;
}

/** With `columns`, gives exactly those, and no rows when no file matches. Folders named `key=value` are columns too. */
export function printFiles(files: FileSet, choice?: FileChoice): string {
  const { format, columns } = files;
  if (format === "delta") return `delta_scan(${quoteText(files.path)})`;
  const paths = choice ? `[${choice.paths.map(literalGlob).map(quoteText).join(", ")}]` : quoteText(files.path);
  const named = choice?.fileColumn === undefined ? [] : [choice.fileColumn];
  const read = (options: readonly string[]): string =>
    `read_${format}(${[paths, ...options, ...named.map((name) => `filename = ${quoteText(name)}`)].join(", ")})`;
  if (!columns?.length) return read(inferring(files));

  const fromText = format !== "parquet";
  const items = [...columns.map((column) => typed(column, fromText)), ...named.map(quoteName)];
  // The empty branch supplies the columns that the files at hand lack.
  const padding = columns.map(({ name }) => `NULL AS ${quoteName(name)}`);
  const rows = `FROM ${read(verbatim(files, columns))} UNION ALL BY NAME SELECT ${padding.join(", ")} WHERE false`;
  return `(SELECT ${items.join(", ")} FROM (${rows}))`;
}
