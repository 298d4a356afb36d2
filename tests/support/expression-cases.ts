/**
 * Reads tests/fixtures/expressions. A block starts with the FROM clause of its rows, over the tables of `values.sql`,
 * and each line after it is one expression. `${a; b}` stands for each of its choices in turn.
 */
import { readdirSync, readFileSync } from "node:fs";
import type { DuckDBConnection } from "@duckdb/node-api";
import { database } from "./sql.js";

export interface Block {
  readonly file: string;
  readonly from: string;
  /** The expressions are aggregates, for each value of this column. */
  readonly groupBy?: string | undefined;
  /** Give the same values, and fail on the same rows. */
  readonly same: readonly string[];
  /** Marked `fails:`. The whole query fails on both engines. */
  readonly fails: readonly string[];
  /** Marked `stops:`. DuckDB has an answer, and Spark stops at a value for which it has none. */
  readonly stops: readonly string[];
  /** Marked `refused:`. */
  readonly refused: readonly string[];
}

const folder = new URL("../fixtures/expressions/", import.meta.url);
const read = (file: string): string => readFileSync(new URL(file, folder), "utf8");

function expand(line: string): string[] {
  const [written, choices] = /\$\{([^}]*)\}/.exec(line) ?? [];
  return written && choices
    ? choices.split("; ").flatMap((choice) => expand(line.replace(written, () => choice)))
    : [line];
}

function blocksOf(file: string): Block[] {
  const blocks = read(file)
    .split(/^(?=FROM )/m)
    .filter((block) => block.startsWith("FROM "));
  return blocks.map((block) => {
    const [head = "", ...lines] = block
      .replaceAll("\n  ", " ")
      .split("\n")
      .filter((line) => line && !line.startsWith("--"));
    const [from = "", groupBy] = head.split(" GROUP BY ");
    const marked = (mark: string): string[] =>
      lines.filter((line) => line.startsWith(`${mark}: `)).flatMap((line) => expand(line.slice(mark.length + 2)));
    const same = lines.filter((line) => !/^\w+: /.test(line)).flatMap(expand);
    return {
      file,
      from,
      groupBy,
      same,
      fails: marked("fails"),
      stops: marked("stops"),
      refused: marked("refused"),
    };
  });
}

export const blocks: readonly Block[] = readdirSync(folder)
  .filter((file) => file !== "values.sql")
  .flatMap(blocksOf);

export const databaseOfValues = (): Promise<DuckDBConnection> => database(read("values.sql"));

/** Makes the table `t`, whose rows are numbered by `id`. */
export const fillRows = (connection: DuckDBConnection, from: string) =>
  connection.run(`CREATE OR REPLACE TABLE t AS SELECT CAST(row_number() OVER () AS INTEGER) AS id, * ${from}`);

export const selecting = (exprs: readonly string[], groupBy?: string): string =>
  `SELECT ${[groupBy ?? "id", ...exprs].map((expr, at) => `${expr} AS c${at}`).join(",\n")} FROM t${groupBy ? " GROUP BY 1" : ""}`;
