/** Files as something that can stand in FROM. */
import { parseGlob, skipsWorkFiles, workFile } from "../../core/glob.js";
import { quoteName, quoteText } from "../../core/quote.js";
import { type FileSet, literalGlob } from "../../core/relation.js";
import { type Field, findNamed, isInteger, isTemporal, type SqlType, types, typeText } from "../../core/types.js";
import { jsonRecords, keysOnce } from "./json-records.js";

/** The column that names each row's file. */
export const FILE = "_ingot_file";

// Left alone, the sniffer drops leading rows that look ragged, rows that start with `#`, and apostrophes around a value.
const csvOptions = ({ delimiter }: FileSet): string[] => [
  ...(delimiter === undefined ? [] : [`delim = ${quoteText(delimiter)}`]),
  `header = true, skip = 0, comment = '', quote = '"', escape = '"'`,
];

/** DuckDB would take columns from every `key=value` folder up to the root, and put them over the file's own. */
function call(reader: string, { path, listed }: FileSet, options: readonly string[]): string {
  const paths = listed ? `[${listed.map(literalGlob).map(quoteText).join(", ")}]` : quoteText(path);
  return `${reader}(${[paths, ...options, "hive_partitioning = false"].join(", ")})`;
}

/**
 * The files' own columns, typed from `sample` rows of each, or with -1 from all. It keeps every CSV or JSON file open, so give it only a few.
 * Only ISO dates are recognised: whether 01/02/2026 is in January is not for a reader to guess.
 */
function inferring(files: FileSet, sample: number): string {
  const options = {
    csv: [...csvOptions(files), `sample_size = ${sample}, dateformat = '%Y-%m-%d', timestampformat = 'iso'`],
    json: [`sample_size = ${sample}, dateformat = 'iso', timestampformat = 'iso'`],
    parquet: [],
    delta: [],
  }[files.format];
  return call(`read_${files.format}`, files, [...options, "union_by_name = true"]);
}

/** Enough of the files to learn the names of their columns. */
export const printSample = (files: FileSet): string => inferring(files, 20_480);

/** A row's path below the glob's folder. */
const pathBelow = ({ path }: FileSet): string => `substr(${FILE}, ${[...parseGlob(path).folder].length + 1})`;

/** Writers spell NULL in these ways. Only the first cannot be text. */
function folderValue(encoded: string, type: SqlType): string {
  const value = `url_decode(nullif(${encoded}, '__HIVE_DEFAULT_PARTITION__'))`;
  return type.kind === "VARCHAR" ? value : `nullif(nullif(${value}, 'NULL'), '')`;
}

/** The `schema` option matches each file's columns by name. Unlike `union_by_name`, it opens one file at a time. */
function schemaOption({ format, folders = [] }: FileSet, columns: readonly Field[]): string {
  const entries = columns.map(({ name, type }) => {
    const folder = findNamed(folders, name);
    const absent = folder?.from === "fixed-part" ? folderValue(quoteText(folder.value), type) : "NULL";
    const read = typeText(format === "csv" ? types.VARCHAR : type);
    return `${quoteText(name)}: {name: ${quoteText(name)}, type: ${quoteText(read)}, default_value: ${absent}}`;
  });
  return `schema = MAP {${entries.join(", ")}}`;
}

/**
 * A query for the files' own columns of these names, and `FILE`. CSV and JSON give text as it is written, so that `007`
 * keeps its zeros and no file's types depend on its neighbours.
 */
export function ownColumns(files: FileSet, columns: readonly Field[], { checked = false } = {}): string {
  const { format, listed, path } = files;
  const named = `filename = '${FILE}'`;
  const isData = `NOT regexp_matches(${pathBelow(files)}, ${quoteText(workFile.source)})`;
  const conditions = [
    ...(!listed && skipsWorkFiles(parseGlob(path)) ? [isData] : []),
    ...(checked && format === "json" ? [keysOnce(columns, FILE)] : []),
  ];
  const filter = conditions.length > 0 ? ` WHERE ${conditions.join(" AND ")}` : "";
  if (format === "json") return jsonRecords(call("read_json_objects", files, [named]) + filter, columns, FILE);
  const options = format === "csv" ? [...csvOptions(files), "all_varchar = true"] : [];
  const read = call(`read_${format}`, files, [...options, schemaOption(files, columns), named]);
  // DuckDB 2.0.0 crashes if it pushes a cast or a struct's field into a reader that has `schema`. A union stops that.
  return `FROM ${read}${filter} UNION ALL BY NAME SELECT NULL AS ${FILE} WHERE false`;
}

/** A cast would round `1.5` to an integer, and put 31-01-26 in the year 31, both in silence. */
function fromText(text: string, { name, type }: Field): string {
  const cast = `CAST(${text} AS ${typeText(type)})`;
  const unless = (misfit: string, what: string): string => {
    const complaint = quoteText(`Column ${name} is ${typeText(type)}, but a file holds ${what} `);
    return `CASE WHEN ${misfit} THEN error(${complaint} || ${text}) ELSE ${cast} END`;
  };
  if (isInteger(type)) return unless(`contains(${text}, '.') AND CAST(${text} AS DOUBLE) % 1 <> 0`, "the fraction");
  if (!isTemporal(type)) return cast;
  return unless(String.raw`regexp_matches(${text}, '^\d\d?[-/ ]\d\d?[-/ ]\d\d?\b')`, "the ambiguous date");
}

function columnValue(files: FileSet, column: Field): string {
  const { name, type } = column;
  const own = files.format === "parquet" ? quoteName(name) : fromText(quoteName(name), column);
  const folder = findNamed(files.folders ?? [], name);
  if (!folder) return own;
  if (folder.from === "fixed-part") {
    return files.format === "json"
      ? `coalesce(${own}, ${fromText(folderValue(quoteText(folder.value), type), column)})`
      : own;
  }
  const pattern = quoteText(String.raw`(?:^|[/\\])\Q${folder.name}\E=([^=/\\]*)[/\\]`);
  const value = fromText(folderValue(`regexp_extract(${pathBelow(files)}, ${pattern}, 1)`, type), column);
  // DuckDB skips files by a filter on this column only if nothing but the path decides it.
  if (folder.from === "every-path") return value;
  return `CASE WHEN regexp_matches(${pathBelow(files)}, ${pattern}) THEN ${value} ELSE ${own} END`;
}

/** With `columns`, gives exactly those, and then `FILE` if `withFile`. A glob that matches nothing is an error. */
export function printFiles(files: FileSet, { withFile = false } = {}): string {
  const { format, columns, folders = [], listed } = files;
  if (format === "delta") return `delta_scan(${quoteText(files.path)})`;
  if (!columns?.length) return inferring(files, -1);
  if (listed?.length === 0) {
    const nulls = columns.map(({ name, type }) => `CAST(NULL AS ${typeText(type)}) AS ${quoteName(name)}`);
    return `(SELECT ${nulls.join(", ")} WHERE false)`;
  }
  const items = columns.map((column) => `${columnValue(files, column)} AS ${quoteName(column.name)}`);
  const own = columns.filter(({ name }) => findNamed(folders, name)?.from !== "every-path");
  // The check parses each record again, so it is made only as a file is hashed.
  const rows = ownColumns(files, own.length > 0 ? own : columns, { checked: withFile });
  return `(SELECT ${[...items, ...(withFile ? [FILE] : [])].join(", ")} FROM (${rows}))`;
}
