import { readdirSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { describe, expect, test } from "vitest";
import { duck, ingot, ingotOk, tempProject, writeFiles } from "../../support/cli.js";
import { openEditor } from "../../support/editor.js";
import { dbt, native } from "./projects.js";

const [ERROR, WARNING, HINT] = [1, 2, 4];
const [sales, revenue, ranks] = ["models/sales.sql", "models/revenue.sql", "models/ranks.sql"];

describe("a native project", () => {
  test("a mistake in unsaved text is placed in UTF-16 units, with CRLF too, and nothing is written", async () => {
    const dir = tempProject(native);
    const editor = await openEditor(dir, { args: ["--stdio"] });
    expect(await editor.type(sales)).toEqual([]);
    const wrong = native[sales].replace("c.größe", "c.größ").replace("p.day", "p.dey");
    for (const text of [wrong, wrong.replaceAll("\n", "\r\n")]) {
      expect(await editor.type(sales, text)).toMatchObject([
        { code: "unknown-column", severity: ERROR, line: 4, at: "c.größ", message: expect.stringContaining("größe?") },
        { code: "unknown-column", line: 4, at: "p.dey" },
      ]);
    }
    expect(await editor.type(sales, "SELECT '😀😀', FROM WHERE")).toMatchObject([
      { code: "syntax-error", at: "WHERE" },
    ]);
    expect(editor.codes(revenue)).toEqual([]);
    await editor.close(sales);
    await editor.eventually(() => expect(editor.codes(sales)).toEqual([]));
    expect([await editor.quit(), editor.complaints]).toEqual([0, []]);
    expect(readdirSync(dir).sort()).toEqual(["checks", "functions", "ingot.yml", "models", "tests"]);
  });

  test("an edit breaks readers that are not open, behind a view too, and a check", async () => {
    const editor = await openEditor(tempProject(native));
    const broken = () =>
      [revenue, ranks, "checks/positive.sql"].map((path) =>
        editor
          .diagnostics(path)
          .filter(({ severity }) => severity === ERROR)
          .map(({ at }) => at),
      );
    expect(await editor.type(sales, native[sales].replace("AS total", "AS gross"))).toEqual([]);
    await editor.eventually(() => expect(broken()).toEqual([["total"], ["total"], ["total"]]));
    await editor.type(sales, native[sales]);
    await editor.eventually(() => expect(broken()).toEqual([[], [], []]));
  });

  test("so does an edit of a source, of a function, or of ingot.yml", async () => {
    const editor = await openEditor(tempProject(native));
    async function editing(path, from, to, where, code) {
      await editor.type(path, native[path].replace(from, to));
      await editor.eventually(() => expect(editor.codes(where)).toContain(code));
      await editor.type(path, native[path]);
      await editor.eventually(() => expect(editor.codes(where)).toEqual([]));
    }
    await editing("models/sources/orders.yml", "amount", "net", sales, "unknown-column");
    await editing("functions/money.sql", "gross", "taxed", sales, "unknown-function");
    await editing("ingot.yml", "duckdb,", "duck,", "ingot.yml", "bad-value");
    await editing(sales, "sources.orders", "revenue", sales, "cycle");
    expect(editor.complaints).toEqual([]);
  });

  test("a file that cannot be read costs only its own findings, from the start too", async () => {
    const editor = await openEditor(
      tempProject({
        ...native,
        [sales]: `---\ntags: [\n---\n${native[sales]}`,
        "models/other.sql": "SELECT nope FROM sources.orders",
      }),
    );
    await editor.eventually(() => expect(editor.codes("models/other.sql")).toEqual(["unknown-column"]));
    expect([editor.codes(sales), editor.codes(revenue)]).toEqual([["bad-yaml"], []]);
    expect(await editor.type(sales, native[sales])).toEqual([]);
    expect(await editor.type(sales, "")).toEqual([]);
    await editor.eventually(() => expect(editor.codes(revenue)).toEqual(["unknown-table"]));
  });

  test("a file that was never saved is a model, and files that come and go on disk count", async () => {
    const dir = tempProject({ ...native, "models/reader.sql": "SELECT x FROM fresh" });
    const editor = await openEditor(dir);
    const isMissed = (codes) => editor.eventually(() => expect(editor.codes("models/reader.sql")).toEqual(codes));
    await isMissed(["unknown-table"]);
    await editor.type("models/fresh.sql", "SELECT 1 AS x");
    await isMissed([]);
    await editor.close("models/fresh.sql");
    await isMissed(["unknown-table"]);
    writeFiles(dir, { "seeds/fresh.csv": "y\n1\n", "models/reader.sql": "SELECT x FROM seeds.fresh" });
    await editor.changedOnDisk("seeds/fresh.csv");
    await isMissed(["unknown-column"]);
    writeFiles(dir, { "seeds/fresh.csv": "x\n1\n" });
    await editor.changedOnDisk("seeds/fresh.csv");
    await isMissed([]);
    writeFiles(dir, { "seeds/fresh.csv": "z\n1\n" });
    await editor.changedOnDisk("seeds/fresh.csv");
    await isMissed(["unknown-column"]);
    rmSync(join(dir, "models/reader.sql"));
    await editor.changedOnDisk("models/reader.sql");
    await isMissed([]);
  });

  test("the clause that forces a rebuild is marked, and a refused increment is an error", async () => {
    const editor = await openEditor(tempProject(native));
    expect(await editor.type(ranks)).toMatchObject([
      { code: "rebuilt-whole", severity: HINT, at: "rank() OVER (ORDER BY total)" },
    ]);
    expect(await editor.type(ranks, native[ranks].replace("ORDER", "PARTITION BY id ORDER"))).toEqual([]);
    expect(await editor.type(ranks, `---\nrefresh: incremental\n---\n${native[ranks]}`)).toMatchObject([
      { code: "not-incremental", severity: ERROR, line: 4 },
    ]);
  });

  test("portability is judged only where a target is Spark, with no server", async () => {
    const sql = "SELECT '😀' AS é, jaro_similarity('a', id::TEXT) AS near FROM sources.orders";
    expect(await (await openEditor(tempProject(native))).type(revenue, sql)).toEqual([]);
    const dir = tempProject({
      ...native,
      "ingot.yml": `${native["ingot.yml"]}  cluster: {type: spark, host: 127.0.0.1, port: 1, schema: shop}\n`,
    });
    const found = { code: "not-portable", at: "jaro_similarity('a', id::TEXT)" };
    expect(await (await openEditor(dir)).type(revenue, sql)).toMatchObject([{ ...found, severity: WARNING }]);
    const onSpark = await openEditor(dir, { args: ["--target", "cluster"] });
    expect(await onSpark.type(revenue, sql)).toMatchObject([{ ...found, severity: ERROR }]);
    expect(await onSpark.type(revenue, "SELECT nope FROM sources.orders")).toMatchObject([{ code: "unknown-column" }]);
  });

  test("after a burst of keystrokes, the errors are those of explain on the saved files", async () => {
    const dir = tempProject(native);
    const editor = await openEditor(dir);
    const texts = {
      [revenue]: "SELECT customer_id, sum(total) AS revenue, day FROM sales GROUP BY 1",
      "models/everything.sql": "---\nmaterialization: view\n---\nSELECT * EXCLUDE (id) FROM ingot.sales",
    };
    for (let length = 0; length <= 80; length++) {
      for (const [path, text] of Object.entries(texts)) editor.send(path, text.slice(0, length));
      if (length % 7 === 0) await editor.hover(sales, "‸total");
    }
    writeFiles(dir, texts);
    const expected = (await ingot(dir, "explain", "--json")).json.diagnostics
      .map(({ file, code }) => `${file} ${code}`)
      .sort();
    expect(expected).toHaveLength(2);
    const paths = Object.keys(native).sort();
    await editor.eventually(() =>
      expect(paths.flatMap((path) => editor.codes(path).map((code) => `${path} ${code}`))).toEqual(expected),
    );
    expect(editor.complaints).toEqual([]);
  });

  test("a source whose files are not there has its declared columns", async () => {
    const editor = await openEditor(
      tempProject({
        ...native,
        "models/sources/logs.yml": "path: data/*.parquet\ncolumns: [{name: a, type: INTEGER}]\n",
      }),
    );
    expect(await editor.type(revenue, "SELECT a, b FROM sources.logs")).toMatchObject([{ at: "b" }]);
  });

  test("a check on a column that is gone is reported", async () => {
    const editor = await openEditor(tempProject(native));
    const sql = `---\ncolumns: {revenue: {tests: [not_null]}}\n---\n${native[revenue]}`;
    expect(await editor.type(revenue, sql)).toEqual([]);
    expect(await editor.type(revenue, sql.replace("AS revenue", "AS sum"))).toMatchObject([
      { code: "unknown-column", line: 2 },
    ]);
  });

  test("a Spark server that does not answer is tried once", async () => {
    const sockets = [];
    const server = createServer((socket) => sockets.push(socket.on("error", () => {})));
    await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
    const config = `targets:\n  dev: {type: spark, host: 127.0.0.1, port: ${server.address().port}, schema: shop}\n`;
    const editor = await openEditor(tempProject({ ...native, "ingot.yml": config }));
    expect(await editor.type(revenue, "FROM sal")).toMatchObject([{ code: "unknown-table", at: "sal" }]);
    const tries = sockets.length;
    expect(await editor.type(revenue, "FROM sale")).toMatchObject([
      { message: expect.stringContaining("Did you mean sales?") },
    ]);
    expect([tries > 0, sockets.length]).toEqual([true, tries]);
    for (const socket of sockets) socket.destroy();
    server.close();
  });

  test("a secret is in no message", async () => {
    const env = { API_TOKEN: "s3cr3t_Token_9f8e7d" };
    const files = { ...native, "ingot.yml": `${native["ingot.yml"]}vars: {api_token: "\${API_TOKEN}"}\n` };
    const editor = await openEditor(tempProject(files), { env });
    const found = await editor.type(revenue, "SELECT nope, 1 FROM (SELECT upper(smelt.config.var('api_token')))");
    const labels = await editor.labels(revenue, "SELECT ‸ FROM (SELECT upper(smelt.config.var('api_token')))");
    expect([found[0].message, labels[0]]).toEqual([
      expect.stringContaining("upper("),
      expect.stringContaining("upper("),
    ]);
    expect(
      JSON.stringify([
        found,
        await editor.completions(revenue, "SELECT ‸ FROM (SELECT upper(smelt.config.var('api_token')))"),
      ]),
    ).not.toContain("s3cr3t");
  });
});

describe("beside a warehouse", () => {
  const files = {
    "ingot.yml": native["ingot.yml"],
    "models/events.yml": "name: raw.events\n",
    "models/m.sql": "SELECT a FROM events",
  };

  test("it reads undeclared columns there, keeps no lock, and goes on while a run has one", async () => {
    const dir = tempProject(files);
    const database = join(dir, "shop.duckdb");
    await duck(database, "CREATE SCHEMA raw; CREATE TABLE raw.events (a INT)");
    const editor = await openEditor(dir);
    expect(await editor.type("models/m.sql", "SELECT a, b FROM events")).toMatchObject([{ at: "b" }]);
    await ingotOk(dir, "run", "--lock-timeout", "20");

    const writer = await DuckDBInstance.create(database);
    const connection = await writer.connect();
    await connection.run("ALTER TABLE raw.events ADD COLUMN b INT");
    await editor.save("models/m.sql");
    expect(await editor.type("models/m.sql", "SELECT b, a FROM events")).toMatchObject([
      { code: "unknown-column", at: "b" },
    ]);
    expect(await editor.labels("models/m.sql", "SELECT b, ‸a FROM events")).toEqual(["a", "events"]);
    connection.closeSync();
    writer.closeSync();
    await editor.save("models/m.sql");
    await editor.eventually(() => expect(editor.codes("models/m.sql")).toEqual([]));
  });

  test("it ends when its input does, or on a signal", async () => {
    const [first, second] = [await openEditor(tempProject(native)), await openEditor(tempProject(native))];
    await second.type(sales);
    first.child.stdin.end();
    second.child.kill("SIGTERM");
    expect([await first.exited, await second.exited]).toEqual([1, 0]);
  });
});

describe("a dbt project", () => {
  test("mistakes are placed in the template, in the incremental branch too", async () => {
    const editor = await openEditor(tempProject(dbt));
    const typed = (path, from, to) => editor.type(path, dbt[path].replace(from, to));
    expect(await editor.type(sales)).toEqual([]);
    expect(await typed(sales, "p.customer_id", "p.kunde")).toMatchObject([
      { code: "unknown-column", line: 3, at: "p.kunde" },
    ]);
    expect(await typed(sales, "'cents'", "'pence'")).toMatchObject([
      { code: "unknown-column", at: "{{ dollars('pence') }}" },
    ]);
    expect(await typed(sales, "{{ ref('paid')", "{{ ref('payed')")).toMatchObject([{ code: "unknown-model", line: 4 }]);
    expect(await typed(sales, "') }} as p", "') as p")).toMatchObject([{ severity: ERROR, line: 4 }]);
    expect(await editor.type(sales)).toEqual([]);
    expect(await typed("models/latest.sql", "max(id)", "max(idd)")).toMatchObject([{ line: 3, at: "idd" }]);
    expect(await typed(revenue, "group by 1", "group by 1 order by 2 limit 3")).toMatchObject([
      { code: "rebuilt-whole" },
    ]);
    expect(editor.complaints).toEqual([]);
  });

  test("an edit breaks readers, whatever columns the built tables have", async () => {
    const dir = tempProject(dbt);
    await duck(
      join(dir, "shop.duckdb"),
      "CREATE SCHEMA raw; CREATE TABLE raw.orders (id INT, customer_id INT, cents BIGINT)",
    );
    await ingotOk(dir, "build");
    const editor = await openEditor(dir);
    const broken = () =>
      [revenue, "models/latest.sql", "tests/positive.sql"].map((path) => editor.diagnostics(path).map(({ at }) => at));
    await editor.type(sales, dbt[sales].replace("as total", "as gross"));
    await editor.eventually(() => expect(broken()).toEqual([["total"], ["total"], ["total"]]));
    await editor.type(sales);
    await editor.eventually(() => expect(broken()).toEqual([[], [], []]));
    await editor.type("macros/money.sql", dbt["macros/money.sql"].replace("{{ scale }}", "scale"));
    await editor.eventually(() => expect(editor.codes(sales)).toEqual(["unknown-column"]));
  });

  test("a template sees its inputs' columns as they are written, and a generic test is a reader", async () => {
    const star =
      "select {{ adapter.get_columns_in_relation(ref('sales')) | map(attribute='name') | join(', ') }} from {{ ref('sales') }}";
    const schema = "models:\n  - name: wide\n    columns:\n      - {name: mark, tests: [not_null]}\n";
    const editor = await openEditor(tempProject({ ...dbt, "models/wide.sql": star, "models/wide.yml": schema }));
    expect(await editor.type(revenue, "select mark from {{ ref('wide') }}")).toEqual([]);
    await editor.type(sales, dbt[sales].replace("as mark", "as sign"));
    await editor.eventually(() =>
      expect([revenue, "models/wide.sql", "models/wide.yml"].map(editor.codes)).toEqual([
        ["unknown-column"],
        [],
        ["unknown-column"],
      ]),
    );
  });

  test("many broken templates, a broken snapshot and a circle by table names stop nothing else", async () => {
    const broken = ["a", "b", "c", "d", "e", "f"].map((name) => `models/${name}.sql`);
    const editor = await openEditor(
      tempProject({
        ...dbt,
        ...Object.fromEntries(broken.map((path) => [path, "select {% if %}"])),
        "snapshots/past.sql": "{% snapshot past %} select {% if %} {% endsnapshot %}",
        "models/one.sql": "select * from main.two",
        "models/two.sql": "select * from {{ ref('one') }}, {{ ref('past') }}",
      }),
    );
    expect(await editor.type("models/two.sql")).toEqual([]);
    expect(await editor.type("models/one.sql")).toMatchObject([{ code: "unknown-table", severity: WARNING }]);
    expect([...broken, "snapshots/past.sql"].map((path) => editor.codes(path).length)).toEqual(Array(7).fill(1));
  });

  test("an endless query gives way to the next keystroke", async () => {
    const editor = await openEditor(tempProject(dbt));
    await editor.type(sales);
    editor.send(
      revenue,
      "select 1 {% if execute %}{% do run_query('select sum(hash(i)) from range(1000000000000000) t(i)') %}{% endif %}",
    );
    await editor.hover(sales, "as ‸mark");
    expect(await editor.hover(sales, "as ‸mark")).toContain("VARCHAR");
    expect(await editor.type(revenue, "select nope")).toMatchObject([{ code: "unknown-column" }]);
    expect(editor.complaints).toEqual([]);
  });

  test("a template's queries run, and its other statements do not", async () => {
    const dir = tempProject(dbt);
    const editor = await openEditor(dir);
    const sql = `{% do run_query("copy (select 1) to '${join(dir, "written.csv")}'") %}
select {% if execute %}{{ run_query("select 'no' || 'pe'").rows[0][0] }}{% endif %} from {{ ref('sales') }}`;
    expect(await editor.type(revenue, sql)).toMatchObject([{ message: expect.stringContaining("no column nope") }]);
    expect(readdirSync(dir)).not.toContain("written.csv");
  });
});
