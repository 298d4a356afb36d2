/** A seed as dbt-duckdb loads it: the types by dbt's own rules, and then the file by DuckDB's lenient reader. */
import { readFile } from "node:fs/promises";
import { parse } from "csv-parse/sync";
import type { SourceFile } from "../../core/diagnostic.js";
import type { Query } from "../../core/ir/nodes.js";
import type { Seed } from "../../core/model/project.js";
import { quoteText } from "../../core/quote.js";
import { literalGlob } from "../../core/relation.js";
import { type Field, findNamed } from "../../core/types.js";
import { decodeText } from "../../project/files.js";
import type { CompileContext } from "../context.js";
import { badCsv, headerOf } from "../csv/header.js";
import { badRowIn, csvColumns } from "../csv/strict.js";
import { duckdbQuery, textColumns } from "../duckdb-query.js";
import { rowSpan } from "./file.js";
import { inferenceSql, inferredType, spoilerSql } from "./inference.js";
import { textColumn } from "./warnings.js";

/** A column without a name gets the letter of its place, and a repeated name a number. */
function distinctNames(header: readonly string[]): string[] {
  const names: string[] = [];
  for (const [at, written] of header.entries()) {
    const base = written || String.fromCharCode(97 + (at % 26)).repeat(at / 26 + 1);
    let name = base;
    for (let count = 2; names.includes(name); count++) name = `${base}_${count}`;
    names.push(name);
  }
  return names;
}

/** A header without a comma would be one column to dbt, which nobody means by `id;name`. */
function delimiterOf(ws: CompileContext, file: SourceFile): string {
  const header = headerOf(file);
  if (!header || header.delimiter === "," || headerOf(file, ",")?.names.length !== 1) return ",";
  const written = JSON.stringify(header.delimiter);
  ws.warn({
    code: "guessed-delimiter",
    message: `${file.path} is read with the delimiter ${written}. dbt itself would read it as one column.`,
    help: `Set +delimiter: ${written} for this seed in dbt_project.yml.`,
    span: header.span,
  });
  return header.delimiter;
}

function reader(path: string, delimiter: string, columns: readonly Field[]): string {
  return `read_csv(${quoteText(literalGlob(path))}, header = true, delim = ${quoteText(delimiter)}, auto_detect = true,
    hive_partitioning = false, nullstr = ['', 'null', 'NULL', 'Null'], columns = ${csvColumns(columns)})`;
}

/** The query names only the file, so any DuckDB can run it. */
export async function loadDbtSeed(ws: CompileContext, seed: Seed): Promise<{ query: Query; text: string }> {
  const { rename = String, span } = seed;
  const { path } = span.file;
  const text = decodeText(path, await readFile(seed.path));
  const delimiter = seed.delimiter ?? delimiterOf(ws, { path, text });
  const [header] = parse(text, { delimiter, to: 1, relax_quotes: true, skip_records_with_error: true });
  if (!header) throw badCsv(span, `${path} is empty.`, "Give it a first line that names the columns.");
  const names = distinctNames(header).map((name) => rename(name));

  const cells = textColumns(names.length);
  const probes = cells.flatMap(({ name }) => [inferenceSql(name, "dbt"), spoilerSql(name)]);
  const { rows } = await (await ws.local())
    .rows(
      duckdbQuery(textColumns(probes.length))`SELECT ${probes.join(", ")} FROM ${reader(seed.path, delimiter, cells)}`,
    )
    .catch((error: unknown) => {
      const row = badRowIn(error, cells, delimiter);
      if (!row) throw error;
      const place = rowSpan({ path, text, rowsStart: 0 }, row.line ?? 1);
      throw badCsv(place, `A row of ${path} ${row.problem}.`, row.help);
    });
  const columns = await Promise.all(
    names.map(async (name, at): Promise<Field> => {
      const spec = findNamed(seed.columns, name);
      if (spec?.type === undefined) {
        const [type, spoiler] = [inferredType(rows[0]?.[2 * at] ?? "-1", "dbt"), rows[0]?.[2 * at + 1]];
        if (type.kind === "VARCHAR" && spoiler) ws.warn(textColumn(span, name, spoiler));
        return { name, type };
      }
      const type = await ws.frontEnd.parseType(spec.type);
      if (type) return { name, type };
      throw badCsv(spec.span, `${spec.type} is not a type.`, "Use a DuckDB type, such as INTEGER or DECIMAL(9,2).");
    }),
  );
  return { text, query: duckdbQuery(columns)`SELECT * FROM ${reader(seed.path, delimiter, columns)}` };
}
