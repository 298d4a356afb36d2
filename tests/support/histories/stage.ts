/** A project's folder and its target, kept in step with the oracle. */
import { join } from "node:path";
import { ingot, type Ran, writeFiles } from "../cli.js";
import type { Warehouse } from "../warehouse.js";
import { asTemplate, dbtFiles } from "./as-dbt.js";
import type { Fault, History, Model, Source } from "./history.js";
import type { Tally } from "./methods.js";
import { type Oracle, wholeRows } from "./oracle.js";

const sorted = (rows: readonly (readonly unknown[])[]): string[] => rows.map(([text]) => String(text)).sort();

function striking({ at, counting, dies }: Fault): (sql: string) => boolean {
  let [seen, struck] = [0, false];
  return (sql) => {
    if (struck) return dies;
    struck = (counting === "statements" || /\bCOMMIT\b/.test(sql)) && seen++ === at;
    return struck;
  };
}

export class Stage {
  readonly models = new Map<string, Model>();
  /** The last narrow command was refused, or a seed was edited since. */
  isBehind = false;
  /** A whole run has built the models. */
  isBuilt = false;
  /** Opening the target is slow, so changes wait until something else needs it. */
  private readonly waiting: string[] = [];

  constructor(
    readonly dir: string,
    readonly warehouse: Warehouse,
    readonly oracle: Oracle,
    private readonly sources: readonly Source[],
    readonly tally: Tally,
    private readonly asDbt = false,
  ) {}

  async setUp(models: History["models"]): Promise<void> {
    const { dir, warehouse } = this;
    writeFiles(dir, { "ingot.yml": `targets:\n  dev: ${warehouse.target}\n` });
    if (this.asDbt) writeFiles(dir, dbtFiles(this.sources, warehouse.schema));
    for (const { name, columns, settings, inFiles } of this.sources) {
      const place = inFiles ? `path: data/${name}/*.parquet` : `name: ${warehouse.schema}.${name}`;
      if (!this.asDbt) writeFiles(dir, { [`models/${name}.yml`]: `${place}\n${settings}\n` });
      const create = `CREATE TABLE ${name} (${columns})`;
      await this.oracle.rows(create);
      if (!inFiles) this.waiting.push(`${create} ${warehouse.tableFormat}`);
    }
    for (const model of models) this.edit(model);
  }

  edit(model: Model): void {
    this.models.set(model.name, model);
    const text = this.asDbt ? asTemplate(model, this.sources) : `---\n${model.frontmatter}\n---\n${model.sql}\n`;
    writeFiles(this.dir, { [`models/${model.name}.sql`]: text });
  }

  async change(sql: string): Promise<void> {
    await this.oracle.rows(sql);
    const { name, inFiles } = this.sources.find(({ name }) => sql.includes(` ${name} `));
    if (inFiles) await this.oracle.export(name, join(this.dir, "data", name));
    else this.waiting.push(sql);
  }

  async flush(): Promise<void> {
    if (this.waiting.length > 0) await this.warehouse.execute(this.dir, ...this.waiting.splice(0));
  }

  async ingot(args: readonly string[], fault?: Fault): Promise<Ran> {
    await this.flush();
    const recover = fault && this.warehouse.fail(striking(fault));
    return ingot(this.dir, ...args).finally(recover);
  }

  /** One query for the rows of these tables, each as a text. The oracle must hold the tables. */
  private async query(names: readonly string[]): Promise<string> {
    if (this.warehouse.dialect === "duckdb") return names.map(wholeRows).join(" UNION ALL ");
    const branches = [];
    for (const name of names) {
      // Naming the columns by position checks their number and order too.
      const columns = (await this.oracle.rows(`DESCRIBE ${name}`)).map((_, at) => `c${at}`);
      const texts = columns.map((column) => `coalesce(CAST(${column} AS STRING), 'NULL')`);
      branches.push(`SELECT concat_ws(' ', '${name}', ${texts}) FROM (SELECT * FROM ${name}) AS r(${columns})`);
    }
    return branches.join(" UNION ALL ");
  }

  async stored(names: readonly string[], dir = this.dir): Promise<string[]> {
    return names.length === 0 ? [] : sorted(await this.warehouse.execute(dir, await this.query(names)));
  }

  async rebuilt(names: readonly string[]): Promise<string[]> {
    await this.oracle.rebuild(this.models.values());
    return names.length === 0 ? [] : sorted(await this.oracle.rows(await this.query(names)));
  }
}
