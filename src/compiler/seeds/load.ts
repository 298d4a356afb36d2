/** Reads a seed into the local DuckDB and gives its columns their types. */
import { randomUUID } from "node:crypto";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { textOf } from "../../core/diagnostic.js";
import { scan, selectAll } from "../../core/ir/build.js";
import type { Query } from "../../core/ir/nodes.js";
import type { Seed } from "../../core/model/project.js";
import { quoteName } from "../../core/quote.js";
import { tableName } from "../../core/relation.js";
import { didYouMean } from "../../core/suggest.js";
import { type Field, findNamed, isInteger, type SqlType, sameName, typeText } from "../../core/types.js";
import type { CompileContext, Scratch } from "../context.js";
import { badCsv } from "../csv/header.js";
import { badRowIn, misfitHelp, strictCsv } from "../csv/strict.js";
import { duckdbQuery, textColumns } from "../duckdb-query.js";
import { rowSpan, rowsText, type SeedFile, valueSpan } from "./file.js";
import { inferenceSql, inferredType, spoilerSql } from "./inference.js";
import { emptyLastRow, textColumn } from "./warnings.js";

/** The header has a space after every delimiter, so such spaces are layout. */
function isPadded({ span, delimiter }: SeedFile): boolean {
  const [, ...rest] = textOf(span).split(delimiter);
  return rest.length > 0 && rest.every((cell) => cell.startsWith(" "));
}

/** Every cell as text, in columns c0, c1 and so on. */
async function loadText(local: Scratch, file: SeedFile, padded: boolean): Promise<Query> {
  const columns = textColumns(file.names.length);
  const table = tableName("main", `_ingot_seed_${randomUUID()}`);
  const folder = await mkdtemp(join(tmpdir(), "ingot-seed-"));
  try {
    const path = join(folder, "rows.csv");
    await writeFile(path, rowsText(file));
    const cells = columns.map(({ name }) => (padded ? `nullif(ltrim(${name}), '') AS ${name}` : name));
    const query = duckdbQuery(
      columns,
    )`SELECT ${cells.join(", ")} FROM ${strictCsv(path, columns, file.delimiter, false)}`;
    await local.transaction((transaction) => transaction.write({ kind: "replace-table", table, query }));
    return selectAll(scan(table, columns));
  } catch (error) {
    const row = badRowIn(error, columns, file.delimiter);
    throw row ? badCsv(rowSpan(file, row.line ?? 1), `A row of ${file.path} ${row.problem}.`, row.help) : error;
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** By position in the file. */
async function declaredTypes(ws: CompileContext, seed: Seed, file: SeedFile): Promise<(SqlType | undefined)[]> {
  const stray = seed.columns.find(({ name }) => !file.names.some((each) => sameName(each, name)));
  if (stray) {
    const help = `${didYouMean(stray.name, file.names)}Its columns are ${file.names.join(", ")}.`;
    throw badCsv(stray.span, `${file.path} has no column ${stray.name}.`, help);
  }
  return Promise.all(
    file.names.map(async (name) => {
      const spec = findNamed(seed.columns, name);
      if (spec?.type === undefined) return undefined;
      const type = await ws.frontEnd.parseType(spec.type);
      if (type) return type;
      throw badCsv(spec.span, `${spec.type} is not a type.`, "Use a DuckDB type, such as INTEGER or DECIMAL(9,2).");
    }),
  );
}

/** An aggregate that gives a value of the column that the type cannot hold. A cast would round `1.5` in silence. */
function misfitSql(column: string, type: SqlType): string {
  const fraction = isInteger(type) ? ` OR TRY_CAST(${column} AS DOUBLE) % 1 <> 0` : "";
  return `min(CASE WHEN TRY_CAST(${column} AS ${typeText(type)}) IS NULL${fraction} THEN ${column} END)`;
}

/** The seed's typed rows, as a query for `ws.local()`. */
export async function loadSeed(ws: CompileContext, seed: Seed, file: SeedFile): Promise<Query> {
  const local = await ws.local();
  const declared = await declaredTypes(ws, seed, file);
  const cells = await loadText(local, file, isPadded(file));
  const probe = async (aggregates: readonly string[]): Promise<readonly (string | null)[]> => {
    if (aggregates.length === 0) return [];
    const query = duckdbQuery(textColumns(aggregates.length))`SELECT ${aggregates.join(", ")} FROM ${cells}`;
    return (await local.rows(query)).rows[0] ?? [];
  };
  const found = await probe(
    declared.map((type, index) => (type ? misfitSql(`c${index}`, type) : inferenceSql(`c${index}`, "native"))),
  );
  const columns = file.names.map((name, index): Field => {
    const [type, value = null] = [declared[index], found[index]];
    if (!type) return { name: name || `column${index}`, type: inferredType(value ?? "-1", "native") };
    if (value === null) return { name, type };
    const message = `Column ${name} is declared ${typeText(type)}, but holds "${value.slice(0, 100)}".`;
    throw badCsv(valueSpan(file, value), message, misfitHelp);
  });

  const guessedText = [...columns.entries()].filter(([index, { type }]) => !declared[index] && type.kind === "VARCHAR");
  const spoilers = await probe(guessedText.map(([index]) => spoilerSql(`c${index}`)));
  for (const [at, [, { name }]] of guessedText.entries()) {
    const value = spoilers[at];
    if (value) ws.warn(textColumn(valueSpan(file, value), name, value));
  }
  const empty = emptyLastRow(file);
  if (empty) ws.warn(empty);

  // A column with neither a name nor a value is only a stray delimiter.
  const unnamed = [...columns.keys()].filter((index) => file.names[index] === "");
  const values = await probe(unnamed.map((index) => `min(c${index})`));
  const kept = [...columns.entries()].filter(([index]) => values[unnamed.indexOf(index)] !== null);
  const items = kept.map(([index, { name, type }]) => `CAST(c${index} AS ${typeText(type)}) AS ${quoteName(name)}`);
  return duckdbQuery(kept.map(([, column]) => column))`SELECT ${items.join(", ")} FROM ${cells}`;
}
