/** A project with a plain table for each query of a TPC suite, judged by plain DuckDB on the same file. */
import { readdirSync, readFileSync } from "node:fs";
import { join, parse, resolve } from "node:path";
import { expect } from "vitest";
import { quoteText } from "../../src/core/quote.js";
import { ingotOk, tempProject } from "./cli.js";
import { type Outcome, preferIncrements } from "./histories/methods.js";
import { quickWarehouse } from "./histories/suite.js";

type Row = readonly unknown[];

/** A query, and its final clauses, which may be empty. */
interface Parts {
  readonly name: string;
  readonly body: string;
  readonly order: string;
  readonly limit: string;
}

function partsOf(path: string): Parts {
  const sql = readFileSync(path, "utf8").replace(/;\s*$/, "").trim();
  const limit = sql.match(/\s+LIMIT\s+\d+$/i)?.[0] ?? "";
  const rest = sql.slice(0, sql.length - limit.length);
  const last = rest.match(/^.*(\sORDER\s+BY\s.*)$/is)?.[1] ?? "";
  // One in a window or a subquery is followed by a bracket that it did not open.
  const order = last.split("(").length === last.split(")").length ? last : "";
  return { name: parse(path).name, body: rest.slice(0, rest.length - order.length), order, limit };
}

const isClose = (a: unknown, b: unknown): boolean =>
  typeof a === "number" && typeof b === "number" ? Math.abs(a - b) <= 1e-9 * Math.max(1, Math.abs(b)) : a === b;

/** Rows that are close have the same text here. */
const withoutNumbers = (row: Row): string => JSON.stringify(row.map((cell) => (typeof cell === "number" ? 0 : cell)));

/** The rows of `these` that are left when each of `those` has taken one that is close to it. */
function surplus(these: readonly Row[], those: readonly Row[]): Row[] {
  const left = new Map<string, Row[]>(these.map((row) => [withoutNumbers(row), []]));
  for (const row of these) left.get(withoutNumbers(row)).push(row);
  for (const row of those) {
    const alike = left.get(withoutNumbers(row)) ?? [];
    const at = alike.findIndex((other) => other.every((cell, column) => isClose(cell, row[column])));
    if (at >= 0) alike.splice(at, 1);
  }
  return [...left.values()].flat();
}

export class TpcProject {
  constructor(
    private readonly dir: string,
    readonly tables: readonly string[],
    private readonly queries: readonly Parts[],
  ) {}

  rows(...statements: string[]): Promise<readonly Row[]> {
    return quickWarehouse().execute(this.dir, ...statements);
  }

  async run(): Promise<Outcome[]> {
    return (await ingotOk(this.dir, "run", ...preferIncrements, "--json")).json.models;
  }

  /** Deletes a few rows, gives a few the values of another row in all but their first column, and copies a few. */
  async change(table: string): Promise<void> {
    const [[count]] = await this.rows(`SELECT count(*) FROM ${table}`);
    const columns = (await this.rows(`DESCRIBE ${table}`)).slice(1).map(([name]) => name);
    const few = (salt: number, most = Math.ceil(Number(count) / 1000)) =>
      `FROM ${table} AS r ORDER BY hash(r, ${salt}) LIMIT ${most}`;
    const values = columns.map((column) => `${column} = other.${column}`);
    await this.rows(
      `INSERT INTO ${table} ${few(1)}`,
      `UPDATE ${table} SET ${values} FROM (${few(2, 1)}) AS other WHERE ${table}.rowid IN (SELECT rowid ${few(3)})`,
      `DELETE FROM ${table} WHERE rowid IN (SELECT rowid ${few(4)})`,
    );
  }

  /** Checks each query that names one of the tables. */
  async expectRebuilds(tables: readonly string[]): Promise<void> {
    const named = new RegExp(`\\b(${tables.join("|")})\\b`, "i");
    for (const query of this.queries.filter(({ body }) => named.test(body))) {
      const stored = await this.rows(`FROM ${query.name}`);
      const rebuilt = await this.rows(query.body + query.order + query.limit);
      const [extra, missing] = [surplus(stored, rebuilt), surplus(rebuilt, stored)];
      if (extra.length > 0 && extra.length === missing.length && (await this.areTied(query, extra))) continue;
      expect({ extra, missing }, `${query.name} after a change in ${tables}`).toEqual({ extra: [], missing: [] });
    }
  }

  /** Whether the LIMIT cuts through a tie, and these are rows that the query has without it. */
  private async areTied({ body, order, limit }: Parts, rows: readonly Row[]): Promise<boolean> {
    if (!limit) return false;
    const broken = (direction: string) => {
      const positions = rows[0].map((_, at) => `${at + 1} ${direction}`);
      return this.rows(`${body}${order ? `${order},` : " ORDER BY"} ${positions}${limit}`);
    };
    const isOpen = surplus(await broken("ASC NULLS FIRST"), await broken("DESC NULLS LAST")).length > 0;
    return isOpen && surplus(rows, await this.rows(body)).length === 0;
  }
}

/** Unless `ordered`, the queries lose their final ORDER BY and LIMIT. */
export async function tpcProject(folder: string, ordered: boolean): Promise<TpcProject> {
  const files = (part: string) => readdirSync(join(folder, part)).map((name) => resolve(folder, part, name));
  const queries = files("queries").map((path) => ({ ...partsOf(path), ...(ordered ? {} : { order: "", limit: "" }) }));
  const tables = files("data").map((path) => parse(path).name);
  const model = ({ body, order, limit }: Parts) => `---\nmaterialization: table\n---\n${body}${order}${limit}\n`;
  const dir = tempProject({
    "ingot.yml": `targets:\n  dev: ${quickWarehouse().target}\n`,
    ...Object.fromEntries(tables.map((table) => [`models/${table}.yml`, `name: main.${table}\n`])),
    ...Object.fromEntries(queries.map((query) => [`models/${query.name}.sql`, model(query)])),
  });
  const project = new TpcProject(dir, tables, queries);
  await project.rows(...files("data").map((path, at) => `CREATE TABLE ${tables[at]} AS FROM ${quoteText(path)}`));
  return project;
}
