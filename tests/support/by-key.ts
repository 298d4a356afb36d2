/** A project of plain tables over the schema `raw`, held against DuckDB's own rebuild. */
import { join } from "node:path";
import { expect } from "vitest";
import { duck, ingotOk, tempProject, writeFiles } from "./cli.js";

/** A query, or its frontmatter and its query. */
type Models = Record<string, string | readonly [string, string]>;

const partsOf = (model: Models[string]) => (typeof model === "string" ? ["materialization: table", model] : model);

/** As text, so that the sign of a zero, the case of a letter and the count of a row all show. */
const rowsOf = (query: string) => `SELECT CAST(r AS VARCHAR) AS row FROM (${query}) AS r`;

export async function plainProject(sql: string, models: Models, sources: Record<string, string> = {}) {
  const dir = tempProject({ "ingot.yml": "name: plain\ntargets:\n  dev: {type: duckdb, database: dev.duckdb}\n" });
  const change = (statements: string) => duck(join(dir, "dev.duckdb"), statements);
  const tables = await change(`CREATE SCHEMA raw; ${sql}; SELECT table_name FROM duckdb_tables()`);
  for (const { table_name: name } of tables)
    writeFiles(dir, { [`models/raw/${name}.yml`]: `name: raw.${name}\n${sources[String(name)] ?? ""}` });
  for (const [name, model] of Object.entries(models))
    writeFiles(dir, { [`models/${name}.sql`]: `---\n${partsOf(model).join("\n---\n")}` });

  /** Each model's entry in the run's JSON. */
  async function run(...flags: string[]) {
    const { json } = await ingotOk(dir, "run", "--json", ...flags);
    return Object.fromEntries(json.models.map((model) => [model.name, model]));
  }

  /** A model that equals its query over the stored inputs equals its rebuild, if those do. */
  async function expectRebuilds() {
    const differences = Object.entries(models).map(([name, model]) => {
      const [stored, rebuilt] = [rowsOf(`FROM ${name}`), rowsOf(partsOf(model)[1])];
      return `SELECT '${name}' AS model, row FROM ((${stored} EXCEPT ALL ${rebuilt}) UNION ALL (${rebuilt} EXCEPT ALL ${stored}))`;
    });
    expect(await change(`${differences.join(" UNION ALL ")} LIMIT 10`)).toEqual([]);
  }

  async function follow(statements: string, ...flags: string[]) {
    await change(statements);
    const outcomes = await run(...flags);
    await expectRebuilds();
    return outcomes;
  }

  const helpers = async () =>
    (await change("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'main__ingot' ORDER BY 1")).map(
      ({ table_name }) => table_name,
    );

  /** The helper tables in which this text stands. */
  async function helpersHolding(text: string) {
    const searches = (await helpers()).map(
      (name) => `SELECT '${name}' AS name FROM (${rowsOf(`FROM main__ingot.${name}`)}) WHERE contains(row, '${text}')`,
    );
    return searches.length === 0
      ? []
      : (await change(`${searches.join(" UNION ")} ORDER BY 1`)).map(({ name }) => name);
  }

  await run();
  return { dir, change, run, follow, expectRebuilds, helpers, helpersHolding };
}

export const methodsOf = (outcomes) =>
  Object.fromEntries(
    Object.entries(outcomes).map(([name, { status, method }]) => [name, status === "ran" ? method : status]),
  );
