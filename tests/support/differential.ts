/** Runs SQL on DuckDB and on Spark, and says where the two differ. */
import type { DuckDBConnection } from "@duckdb/node-api";
import { castColumns } from "../../src/backends/embedded/positions.js";
import { toBatches } from "../../src/backends/embedded/to-arrow.js";
import { wireType } from "../../src/backends/embedded/wire.js";
import { jsonRows } from "../../src/backends/spark/from-arrow.js";
import { LocalEngine } from "../../src/backends/spark/local.js";
import { probe } from "../../src/backends/spark/probe.js";
import { queryReader } from "../../src/backends/spark/reader.js";
import type { Session, Settings } from "../../src/backends/spark/session.js";
import { openSession } from "../../src/backends/spark/transports.js";
import { inlineRows } from "../../src/backends/spark/wire.js";
import { heldType } from "../../src/core/held-types.js";
import { derived, outputsOf, selectAll } from "../../src/core/ir/build.js";
import type { Query } from "../../src/core/ir/nodes.js";
import { mapScans } from "../../src/core/ir/walk.js";
import type { TextRow } from "../../src/core/result.js";
import { type Field, isFloat, storedType, typeText } from "../../src/core/types.js";
import { fromDuckType } from "../../src/dialects/duckdb/types.js";
import { str } from "../../src/dialects/spark/native.js";
import { needsOf, refusalsOn } from "../../src/dialects/spark/needs.js";
import { sparkQuery } from "../../src/dialects/spark/print.js";
import { quoteName } from "../../src/dialects/spark/quote.js";
import { fromSparkType } from "../../src/dialects/spark/read-type.js";
import { sparkSettings } from "../../src/dialects/spark/settings.js";
import { containsType } from "../../src/dialects/spark/types.js";
import { fillRows, selecting } from "./expression-cases.js";
import { sparkTarget } from "./spark.js";
import { rowsOnDuckDb } from "./spark-mirror.js";
import { resolveSql } from "./sql.js";

const NUMBER = /-?(?:\d+(?:\.\d+)?(?:e[-+]?\d+)?|nan)/g;

/** Floats may differ by rounding, wherever in a value they are. */
function isSameText(a: string | null = null, b: string | null = null, { type }: Field): boolean {
  if (a === b || a === null || b === null || !containsType(type, isFloat)) return a === b;
  const tolerance = containsType(type, ({ kind }) => kind === "FLOAT") ? 1e-6 : 1e-10;
  const [xs = [], ys = []] = [a, b].map((text) => (text.match(NUMBER) ?? []).map(Number));
  const isNear = (x: number, y = 0): boolean =>
    Object.is(x, y) || Math.abs(x - y) <= tolerance * Math.abs(x) || Math.abs(x) + Math.abs(y) < 1e-14;
  return a.replace(NUMBER, "#") === b.replace(NUMBER, "#") && xs.every((x, at) => isNear(x, ys[at]));
}

const headingOf = ({ name, type }: Field): string => `${name} ${typeText(heldType(storedType(type)))}`;

export interface Answer {
  readonly columns: readonly Field[];
  readonly rows: readonly TextRow[];
}

/** For each column, how the second answer differs from the first. `label` names a row. */
export function differences(wanted: Answer, found: Answer, label = (row: number) => `row ${row + 1}`): string[][] {
  return wanted.columns.map((column, at) => {
    const heading = found.columns[at] && headingOf(found.columns[at]);
    if (heading !== headingOf(column)) return [`DuckDB has ${headingOf(column)}, Spark ${heading}`];
    if (found.rows.length !== wanted.rows.length) return [`${found.rows.length} rows, not ${wanted.rows.length}`];
    return wanted.rows.flatMap((row, n) => {
      const [a, b] = [row[at], found.rows[n]?.[at]];
      return isSameText(a, b, column) ? [] : [`${label(n)}: DuckDB ${JSON.stringify(a)}, Spark ${JSON.stringify(b)}`];
    });
  });
}

const byFirstColumn = ({ columns, rows }: Answer): Answer => ({
  columns,
  rows: rows.toSorted((a, b) => Number(a[0]) - Number(b[0])),
});

/** Spark's time to plan a statement grows faster than its length. */
const STATEMENT_LENGTH = 40_000;

interface Options {
  readonly groupBy?: string | undefined;
  /** Spark may have an answer on the rows where DuckDB fails. */
  readonly isLenient?: boolean;
}

interface Probe {
  readonly expr: string;
  readonly items: readonly string[];
}

export class Engines {
  private table = "";
  private tables = 0;

  private readonly local = new LocalEngine({
    root: ".",
    access: "read",
    holder: "a test",
    lockTimeoutSeconds: 0,
    onWait() {},
  });

  private constructor(
    private readonly duckdb: DuckDBConnection,
    private readonly schema: string,
    private readonly session: Session,
    readonly version: string,
  ) {}

  static async open(duckdb: DuckDBConnection, settings: Settings = {}): Promise<Engines> {
    const target = sparkTarget("expressions");
    const session = await openSession(target, { ...sparkSettings, ...settings });
    await session.run(`CREATE SCHEMA ${target.schema}`);
    return new Engines(duckdb, target.schema, session, (await probe(session)).version);
  }

  async close(): Promise<void> {
    await this.session.run(`DROP SCHEMA ${this.schema} CASCADE`);
    await Promise.all([this.session.close(), this.local.close()]);
  }

  /** Makes `t` on both. On Spark it is a stored table, so that nothing is worked out while planning. */
  async load(from: string): Promise<void> {
    await fillRows(this.duckdb, from);
    const columns = outputsOf(await resolveSql(this.duckdb, "FROM t"));
    const rows: string[] = [];
    for await (const batch of toBatches(await this.duckdb.run(castColumns("FROM t", columns, wireType)), columns))
      rows.push(...jsonRows(batch, columns));
    this.table = `t${++this.tables}`;
    const names = columns.map(({ name }) => quoteName(name));
    await this.session.run(
      `CREATE TABLE ${this.schema}.${this.table} USING parquet AS FROM (${inlineRows(rows, columns)}) AS t(${names}) SELECT *`,
    );
  }

  /** Whether the query is refused offline, because it needs a newer version than the server's. */
  async isTooNew(sql: string): Promise<boolean> {
    return refusalsOn(this.version, needsOf(await this.resolve(sql))).length > 0;
  }

  async onDuckDb(sql: string): Promise<Answer> {
    const result = await this.duckdb.run(sql);
    const columns = result.columnTypes().map((type, at) => ({ name: result.columnName(at), type: fromDuckType(type) }));
    return { columns, rows: await rowsOnDuckDb(this.duckdb, sql) };
  }

  /** The types are those that Spark itself reports. They come with the rows, to save a statement. */
  async onSpark(sql: string): Promise<Answer> {
    const query = await this.resolve(sql);
    const outputs = outputsOf(query);
    const all = selectAll(derived(query, "answer"));
    const typeNames = all.items.map(({ expr }, at) => ({ name: `type${at}`, expr: str("typeof", expr) }));
    const { rows } = await queryReader(this.session, this.local).rows({ ...all, items: [...all.items, ...typeNames] });
    const columns = outputs.map(({ name }, at) => ({
      name,
      type: fromSparkType(rows[0]?.[outputs.length + at] ?? ""),
    }));
    return { columns, rows };
  }

  async namesOnSpark(sql: string): Promise<unknown[]> {
    const { rows } = await this.session.run(`DESCRIBE QUERY ${sparkQuery(await this.resolve(sql))}`);
    return rows.map(([name]) => name);
  }

  /** The bytes of the longest method that Spark generates for the query, where it compiles whole stages. */
  async longestMethod(sql: string): Promise<number> {
    const { rows } = await this.session.run(`EXPLAIN CODEGEN ${sparkQuery(await this.resolve(sql))}`);
    return Math.max(...[...String(rows[0]).matchAll(/maxMethodCodeSize:(\d+)/g)].map(([, bytes]) => Number(bytes)));
  }

  /** One line for each expression over `t` that differs, fails on other rows, or is refused. */
  async compare(exprs: readonly string[], { groupBy, isLenient }: Options = {}): Promise<string[]> {
    const problems: string[] = [];
    const batches: Probe[][] = [];
    let room = 0;
    for (const expr of exprs) {
      try {
        const items = (await this.guarded(expr, groupBy)).slice(0, isLenient ? 1 : 2);
        const length = 500 + sparkQuery(await this.resolve(selecting(items, groupBy))).length;
        if (length > room) {
          batches.push([]);
          room = STATEMENT_LENGTH;
        }
        batches.at(-1)?.push({ expr, items });
        room -= length;
      } catch (error) {
        problems.push(`${expr}: ${(error as Error).message.split("\n", 1)}`);
      }
    }
    for (const batch of batches) problems.push(...(await this.compareBatch(batch, groupBy)));
    return problems;
  }

  private async resolve(sql: string): Promise<Query> {
    const relation = { kind: "table", schema: this.schema, name: this.table } as const;
    return mapScans(await resolveSql(this.duckdb, sql), (scan) => ({ ...scan, relation }));
  }

  /** An expression that fails on some rows gives its value on the others, and whether it fails on those. */
  private async guarded(expr: string, groupBy?: string): Promise<string[]> {
    try {
      await rowsOnDuckDb(this.duckdb, selecting([expr], groupBy));
      return [expr];
    } catch (error) {
      const fails = `try([${expr}]) IS NULL`;
      const ids = await rowsOnDuckDb(this.duckdb, `SELECT id FROM t WHERE ${fails}`).catch(() => []);
      if (ids.length === 0) throw error;
      const items = [
        `CASE WHEN id NOT IN (${ids}) THEN ${expr} END`,
        `CASE WHEN id IN (${ids}) THEN if(${fails}, 'fails', 'succeeds') END`,
      ];
      await rowsOnDuckDb(this.duckdb, selecting(items));
      return items;
    }
  }

  private async compareBatch(batch: readonly Probe[], groupBy?: string): Promise<string[]> {
    const owners = batch.flatMap(({ expr, items }) => items.map(() => expr));
    const sql = selecting(
      batch.flatMap(({ items }) => items),
      groupBy,
    );
    let answers: Answer[];
    try {
      answers = [await this.onDuckDb(sql), await this.onSpark(sql)];
    } catch (error) {
      const message = (error as Error).message.slice(0, 400);
      if (batch.length === 1) return [`${owners[0]}: ${message}`];
      const half = batch.length >> 1;
      return [
        ...(await this.compareBatch(batch.slice(0, half), groupBy)),
        ...(await this.compareBatch(batch.slice(half), groupBy)),
      ];
    }
    const [wanted, found] = answers.map(byFirstColumn) as [Answer, Answer];
    const inputs = await rowsOnDuckDb(this.duckdb, "SELECT * EXCLUDE (id) FROM t ORDER BY id");
    const label = (row: number): string => (groupBy ? `group ${wanted.rows[row]?.[0]}` : JSON.stringify(inputs[row]));
    return differences(wanted, found, label).flatMap((lines, at) =>
      lines.length === 0 ? [] : [`${owners[at - 1]}: ${lines.length} differ. ${lines.slice(0, 4).join("; ")}`],
    );
  }
}
