import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { formatInstant, parseInstant } from "../../src/core/time.js";
import { dirtiedIn } from "../../src/site/dirty.js";
import { unpack } from "../../src/site/lineage.js";
import { traceOf } from "../../src/site/trace.js";
import { copyExample, duck, exceptAllBothWays, ingot, ingotOk, ingotWith, writeFiles } from "../support/cli.js";
import {
  dataIn,
  generateSite,
  hostileFiles,
  incremental,
  oddName,
  plainFiles,
  projectOnFeed,
  shopFiles,
} from "../support/site.js";

const read = (...path: string[]) => readFileSync(join(...path), "utf8");

test("markdown has a linked page for each node, and drops only its own former pages", async () => {
  const dir = await projectOnFeed(shopFiles);
  const docs = join(dir, "target/docs");
  await ingotOk(dir, "docs", "generate");
  const links = [...read(docs, "index.md").matchAll(/\]\((.*?)\)/g)].map(([, path]) => path);
  expect(links.toSorted()).toEqual(readdirSync(join(docs, "models")).map((file) => `models/${file}`));
  expect(links).toHaveLength(Object.keys(shopFiles).length + 1);
  expect(read(docs, "index.md")).toContain("`seen` (−2d +1d)");
  expect(read(docs, "models/smooth.md")).toMatch(/before 2 days.*models\/smooth.sql:6:11.*### DuckDB.*### Spark/s);

  rmSync(join(dir, "models/echo.sql"));
  writeFiles(docs, { "models/notes.md": "Mine." });
  await ingotOk(dir, "docs", "generate");
  expect(["echo.md", "notes.md"].map((file) => existsSync(join(docs, "models", file)))).toEqual([false, true]);
});

test("the catalog has what explain has, with columns and SQL that gives the model's rows", async () => {
  const dir = await projectOnFeed(shopFiles);
  await ingotOk(dir, "docs", "generate", "--format", "json", "--output", "out", "--select", "+echo");
  const catalog = JSON.parse(read(dir, "out/catalog.json"));
  expect([Object.keys(catalog.models), Object.keys(catalog.sources)]).toEqual([["echo"], ["feed"]]);
  expect(catalog.models.echo).toMatchObject({
    ...(await ingotOk(dir, "explain", "echo", "--json")).json.models.echo,
    columns: [
      { name: "d", type: "DATE" },
      { name: "n", type: "BIGINT" },
    ],
  });
  const { duckdb, source } = catalog.models.echo.sql;
  const feed = "CREATE TEMP VIEW feed AS FROM feed_rows";
  expect(await exceptAllBothWays(join(dir, "dev.duckdb"), duckdb, source, feed)).toEqual([]);
});

test("names and descriptions stay text in markdown", async () => {
  const dir = await projectOnFeed(hostileFiles);
  const { files } = (await ingotOk(dir, "docs", "generate", "--json")).json;
  for (const file of files) expect(file.slice(dir.length)).toMatch(/^\/target\/docs\/(index|models\/[\w.-]+)\.md$/);
  const pages = files.map((file) => read(file).split("\n").slice(1).join("\n"));
  expect(pages.filter((page) => page.includes(oddName)).length).toBeGreaterThan(1);
  for (const page of pages) {
    const prose = page.replaceAll(/\\./g, "").replaceAll(/(`+)[^`].*?(?<!`)\1(?!`)/gs, "");
    expect(prose).not.toMatch(/<|\[link\]/);
  }
});

test("the site lights up what run --since-upstream would run, which holds all that really changes", async () => {
  const dir = await projectOnFeed(shopFiles);
  await ingotOk(dir, "run");
  const site = dataIn(await generateSite(dir));
  const lit = (source: string, day: string) =>
    Object.fromEntries(
      [...dirtiedIn(site, { source, day: parseInstant(day) })].map(([name, { extent }]) => [
        name,
        extent === "all"
          ? "all"
          : extent.map(({ start, end }) => `[${formatInstant(start)}, ${formatInstant(end)})`).join(" "),
      ]),
    );
  for (const [source, day, next] of [
    ["feed", "2026-03-31", "2026-04-01"],
    ["feed", "2026-02-28", "2026-03-01"],
    ["smooth", "2026-03-27", "2026-03-28"],
  ]) {
    const landed = ["--since-upstream", "--source", source, "--landed", `${day}..${next}`];
    const { stdout } = await ingotOk(dir, "run", ...landed, "--dry-run");
    const planned = [...stdout.matchAll(/RUN (\w+): (.*)/g)].map(([, name, extent]) => [name, extent]);
    expect(planned.length).toBeGreaterThan(3);
    // A view is never run again.
    const { seen: _, ...tables } = lit(source, day);
    expect(tables).toMatchObject(Object.fromEntries(planned));
  }

  await duck(join(dir, "dev.duckdb"), "UPDATE feed_rows SET n = 1000 WHERE d = '2026-03-10'");
  const { models } = (await ingotOk(dir, "run", "--json")).json;
  const expected = lit("feed", "2026-03-10");
  for (const name of ["smooth", "trend", "months", "echo", "totals"]) {
    const { written } = models.find((model) => model.name === name);
    expect(written.map(([start, end]) => `[${start}, ${end})`).join(" "), name).toBe(expected[name]);
  }
  expect(expected.ranked).toBe("all");
});

test("markdown and the catalog have each model's method and keys, and a run changes neither", async () => {
  const merged = "---\nmaterialization: table\nstrategy: merge\nunique_key: [d]\n---\nSELECT d, n FROM feed";
  const dir = await projectOnFeed({ ...shopFiles, ...plainFiles, "models/merged.sql": merged });
  const generate = async () => {
    const formats = ["markdown", "json"];
    for (const format of formats) await ingotOk(dir, "docs", "generate", "--format", format);
    return ["catalog.json", "models/days.md", "models/ranks.md"].map((file) => read(dir, "target/docs", file));
  };
  const before = await generate();
  const [catalog, days, ranks] = before;
  expect(JSON.parse(catalog).models).toMatchObject({
    days: { method: "keys", keys: ["d"] },
    totals: { method: "partials", keys: ["n"] },
    smooth: { method: "partitions", keys: [] },
    ranks: { method: "whole", keys: [] },
    seen: { method: "view", keys: [] },
    merged: { method: "load", keys: ["d"] },
  });
  expect(days).toContain("- Method: by key\n- Keys: `d`");
  expect(ranks).toContain("| whole | a window has no PARTITION BY (`models/ranks.sql:4:13`: `rank() OVER");
  await ingotOk(dir, "run");
  expect(await generate()).toEqual(before);
});

test.each([
  ["plain tables", () => projectOnFeed(plainFiles)],
  ["templates that were never built", async () => copyExample("bruin")],
])("the site traces each column as ingot lineage does: %s", async (_, project) => {
  const dir = await project();
  const { pages, lineage, untraced } = dataIn(await generateSite(dir));
  const labels = ({ columns }) =>
    [...columns].flatMap(([node, names]) => names.map((name) => `${node}.${name}`)).sort();
  for (const { name: node, columns } of pages) {
    expect(columns, node).not.toEqual([]);
    for (const { name: column } of columns) {
      const { upstream, downstream } = traceOf(unpack(lineage), untraced, { node, column });
      const { stdout } = await ingotOk(dir, "lineage", `${node}.${column}`);
      const printed = stdout.split("It helps decide")[0].match(/(?<=^ +)\S+\.\w+$/gm) ?? [];
      expect([...labels(upstream), ...labels(downstream)].sort(), `${node}.${column}`).toEqual([...printed].sort());
    }
  }
});

test("no secret reaches the site through a column of a model that has no page", async () => {
  const dir = await projectOnFeed({
    "ingot.yml": `name: shop
vars: {salt: "\${API_SECRET}"}
targets: {dev: {type: duckdb, database: dev.duckdb, schema: main}}`,
    "models/salted.sql": "SELECT md5(ingot.config.var('salt') || n) FROM feed",
  });
  const args = ["docs", "generate", "--format", "html", "--select", "feed"];
  await ingotWith({ env: { API_SECRET: "Zq81xvKw77" } }, dir, ...args);
  const file = join(dir, "target/docs/index.html");
  expect(unpack(dataIn(file).lineage)).toMatchObject([
    { to: { node: "salted", column: expect.stringContaining("***") } },
  ]);
  expect(read(file)).not.toContain("Zq81");
});

test("a refused model has a page that says why, exits 1, and costs the others nothing", async () => {
  const running = incremental("SELECT d, sum(n) OVER (ORDER BY d) AS n FROM feed");
  const files = { "models/running.sql": running, "models/broken.sql": "SELECT nothing FROM feed" };
  const dir = await projectOnFeed({ ...files, "models/good.sql": incremental("SELECT d, n FROM feed") });
  const { code, json } = await ingot(dir, "docs", "generate", "--format", "html", "--json");
  expect([code, json.diagnostics.map(({ model }) => model)]).toEqual([1, ["broken", "running"]]);
  const page = (name: string) => dataIn(json.files[0]).pages.find((each) => each.name === name);
  expect(page("running").problems).toMatchObject([{ severity: "error", place: "models/running.sql:6:11" }]);
  expect(page("good").standing).toMatchObject({ status: "missing", runs: [{ start: parseInstant("2026-03-01") }] });
});

test("an output folder that cannot be made is one diagnostic", async () => {
  const result = await ingot(await projectOnFeed({ taken: "" }), "docs", "generate", "--output", "taken");
  expect(result).toMatchObject({ code: 1, stdout: "", stderr: expect.stringMatching(/^error\[io-error\].*taken/) });
});
