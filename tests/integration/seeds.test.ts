import { join } from "node:path";
import { expect, test } from "vitest";
import { duck, ingot, ingotOk, tempProject, writeFiles } from "../support/cli.js";

const project = (files: Record<string, string | Uint8Array>) =>
  tempProject({ "ingot.yml": "name: t\ntargets: {dev: {type: duckdb, database: dev.duckdb}}\n", ...files });
const sql = (dir: string, text: string) => duck(join(dir, "dev.duckdb"), text);
const typesOf = async (dir: string, table: string) =>
  Object.fromEntries((await sql(dir, `DESCRIBE ${table}`)).map((row) => [row.column_name, row.column_type]));

const mixed = `flag,day,at,n,big,code,price,ratio,huge,answer,odd_day,none
true,2026-01-01,2026-01-01 10:00:00,1,9007199254740993,007,1.5,0.12345,123456789012345678901,yes,2026-02-30,
FALSE,,2026-01-02,-2,1,12,2.25,1e3,1,no,2026-01-01,
`;

test("a column takes the first type that fits all its values", async () => {
  const dir = project({ "s.csv": mixed });
  await ingotOk(dir, "build");
  expect(await typesOf(dir, "s")).toEqual({
    ...{ flag: "BOOLEAN", day: "DATE", at: "TIMESTAMP", n: "INTEGER", big: "BIGINT", code: "VARCHAR" },
    ...{
      price: "DECIMAL(18,2)",
      ratio: "DOUBLE",
      huge: "VARCHAR",
      answer: "VARCHAR",
      odd_day: "VARCHAR",
      none: "VARCHAR",
    },
  });
  expect(await sql(dir, "SELECT code, day FROM s")).toEqual([
    { code: "007", day: "2026-01-01" },
    { code: "12", day: null },
  ]);
});

test("a dbt project has dbt's types", async () => {
  const dir = tempProject({
    "dbt_project.yml": "name: t\nprofile: t\n",
    "profiles.yml": "t: {target: dev, outputs: {dev: {type: duckdb, path: dev.duckdb}}}\n",
    "seeds/s.csv": mixed,
  });
  await ingotOk(dir, "seed");
  expect(await typesOf(dir, "s")).toMatchObject({
    code: "INTEGER",
    price: "DOUBLE",
    answer: "VARCHAR",
    flag: "BOOLEAN",
  });
});

test("files load as spreadsheets and editors save them", async () => {
  const dir = project({
    "excel.csv": '\uFEFF"id";"the name"\r\n1;"Zoë; ""Z"", Jr"\r\n2;""\r\n\r\n',
    "appended.csv": "id, the name\r\n1,#a\n2,b",
    "single.csv": "note\na;b\n\n",
    "bare.csv": "a,b\n",
  });
  await ingotOk(dir, "build");
  const names = async (table: string) => (await sql(dir, `FROM ${table}`)).map((row) => row["the name"]);
  expect(await names("excel")).toEqual(['Zoë; "Z", Jr', null]);
  expect(await names("appended")).toEqual(["#a", "b"]);
  expect([await sql(dir, "FROM single"), await sql(dir, "FROM bare")]).toEqual([[{ note: "a;b" }], []]);
});

test("padding, lines of spaces and a closing delimiter are layout", async () => {
  const dir = project({ "s.csv": 'id, name, \n1, "a, b", \n  \n2, "x\n \ny", \n' });
  await ingotOk(dir, "build");
  expect(await sql(dir, "FROM s")).toEqual([
    { id: 1, name: "a, b" },
    { id: 2, name: "x\n \ny" },
  ]);
});

test.each([
  ["a;b\n007;12,5\n012;3\n", "text-column", 2, 5],
  ["a,b\nx,1\ny,n/a\nz,3\n", "text-column", 3, 3],
  ["a,b\nx,01/02/2026\n", "text-column", 2, 3],
  ["a,b\nx,1\n,\n", "empty-row", 3, 1],
])("%j loads with one warning", async (content, code, line, column) => {
  const { json } = await ingotOk(project({ "s.csv": content }), "seed", "--json");
  expect(json.diagnostics).toMatchObject([{ code, line, column, severity: "warning" }]);
});

test("a seed is loaded again only when its file or its table has changed", async () => {
  const dir = project({ "s.csv": "a\n1\n" });
  const status = async () => (await ingotOk(dir, "seed", "--json")).json.seeds[0].status;
  expect([await status(), await status()]).toEqual(["ran", "fresh"]);
  writeFiles(dir, { "s.csv": "a\n2\n" });
  expect(await status()).toBe("ran");
  await sql(dir, "DELETE FROM s");
  expect([await status(), await sql(dir, "FROM s")]).toEqual(["ran", [{ a: 2 }]]);
});

test("an ephemeral seed is inlined, with its declared types", async () => {
  const dir = project({
    "s.csv": "a,b\n1,it's\n",
    "s.yml": "materialization: ephemeral\ncolumns: [{name: a, type: VARCHAR}, {name: b, type: TEXT}]\n",
    "m.sql": "SELECT * FROM s",
  });
  await ingotOk(dir, "build");
  expect([await sql(dir, "FROM m"), await sql(dir, "SHOW TABLES")]).toEqual([[{ a: "1", b: "it's" }], [{ name: "m" }]]);
});

test.each([
  ["a long row", "a,b\n1,2\n3,4,5\n", "s.csv:3:1"],
  ["a short row", "a,b\r\n1\r\n", "s.csv:2:1"],
  ["an open quote", 'a,b\n1,2\n3,"x\n4,y\n', "s.csv:3:1"],
  ["a fraction in an integer column", "a,b\n1,11.5\n2,1.5\n", "s.csv:3:3"],
  ["a repeated name", "a,b,A\n1,2,3\n", "two columns named A"],
  ["a missing column", "a,c\n1,2\n", "has no column b"],
  ["Latin-1", Buffer.from("a,b\né,1\n", "latin1"), "not UTF-8 text, at line 2"],
  ["UTF-16 without a mark", Buffer.from("a,b\n1,1\n", "utf16le"), "not UTF-8"],
  ["a title", "Report,,\na,b,c\n1,2,3\n", "Remove any title"],
  ["nothing", "", "is empty"],
])("%s is refused, and the old table stays", async (_, content, words) => {
  const dir = project({
    "s.csv": "a,b\nold,1\n",
    "s.yml": "columns: [{name: a, type: TEXT}, {name: b, type: INTEGER}]\n",
  });
  await ingotOk(dir, "seed");
  writeFiles(dir, { "s.csv": content });
  const { code, stderr } = await ingot(dir, "seed");
  expect(stderr).toContain(words);
  expect([code === 0, await sql(dir, "FROM s")]).toEqual([false, [{ a: "old", b: 1 }]]);
});
