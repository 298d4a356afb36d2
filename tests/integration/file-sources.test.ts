/** Sources of many files, and files that change during a run. */
import { execFile } from "node:child_process";
import { renameSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { listGlob } from "../../src/backends/files/listing.js";
import { batchesOf } from "../../src/compiler/files/batches.js";
import { Surveys } from "../../src/compiler/files/surveys.js";
import { openWorkspace } from "../../src/engine/commands/open.js";
import { run } from "../../src/engine/commands/run/run.js";
import { duck, ingotBin, ingotOk, tempProject, writeFiles } from "../support/cli.js";

const config = { "ingot.yml": "targets:\n  dev: {type: duckdb, database: dev.duckdb}\n" };
const table = (sql: string) => `---\nmaterialization: table\n---\n${sql}`;
const clock = "timeseries: {partition_column: day, granularity: day}";
const many = (count: number, name: (index: number) => string, text: (index: number) => string) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [name(index), text(index)]));

test("more files than may be open at once are read, with declared and inferred types", async () => {
  const formats = ["csv", "jsonl", "parquet"];
  const names = formats.flatMap((format) => [`declared_${format}`, `inferred_${format}`]);
  const dir = tempProject({
    ...config,
    ...many(
      400,
      (index) => `data/${index}.csv`,
      (index) => `id\n${index}\n`,
    ),
    ...many(
      400,
      (index) => `data/${index}.jsonl`,
      (index) => `{"id": ${index}}\n`,
    ),
    "models/total.sql": table(names.map((name) => `SELECT sum(id)::INT AS ids FROM ${name}`).join(" UNION ALL ")),
  });
  await duck(
    ":memory:",
    `COPY (SELECT i AS id, i AS part FROM range(400) AS t(i)) TO '${dir}/data/p' (FORMAT parquet, PARTITION_BY part)`,
  );
  for (const format of formats) {
    writeFiles(dir, {
      [`models/inferred_${format}.yml`]: `path: data/**/*.${format}`,
      [`models/declared_${format}.yml`]: `path: data/**/*.${format}\ncolumns: [{name: id, type: INT}]`,
    });
  }
  const command = ["-c", 'ulimit -n 256 && exec "$@"', "bash", process.execPath, await ingotBin(), "run"];
  await promisify(execFile)("bash", command, { cwd: dir });
  expect(await duck(join(dir, "dev.duckdb"), "FROM total")).toEqual(names.map(() => ({ ids: (399 * 400) / 2 })));
});

test("types are united across batches, and only a batch that changed is read again", async () => {
  const dir = tempProject({
    ...config,
    ...many(
      100,
      (index) => `data/${100 + index}.csv`,
      () => "id,big,rare\n1,9007199254740993,\n",
    ),
    "data/last.csv": "id,big,rare,extra\n1.5,0.25,2026-03-01,x\n",
    "models/feed.yml": "path: data/*.csv",
  });
  const { json } = await ingotOk(dir, "query", "--json", "SELECT typeof(COLUMNS(*)) FROM feed LIMIT 1");
  expect(Object.values(json[0])).toEqual(["DOUBLE", "DECIMAL(38,2)", "DATE", "VARCHAR"]);

  const read: string[] = [];
  const files = { kind: "files", format: "csv", path: join(dir, "data/*.csv") } as const;
  async function survey(before) {
    const surveys = new Surveys(undefined, before);
    await surveys.ofEach("surveys", files, batchesOf(listGlob(files.path).files), async ({ listed }) => {
      read.push(...listed);
      return { columns: [] };
    });
    return surveys.findings;
  }
  const before = await survey({});
  expect(read.splice(0)).toHaveLength(101);
  writeFiles(dir, { "data/new.csv": "id\n1\n" });
  await survey(before);
  expect(read.length).toBeLessThanOrEqual(32);
});

describe("between the first model of a run and the second", () => {
  const rows = (id: number) => `day,id\n2026-03-0${id},${id}\n`;
  const project = (from: string) =>
    tempProject({
      ...config,
      "data/1.csv": rows(1),
      "data/2.csv": rows(2),
      "models/feed.yml": `path: data/*.csv\n${clock}`,
      "models/clocked.sql": `---\n${clock}\n---\nFROM feed`,
      "models/early.sql": table(`SELECT count(*) > 0 AS ok FROM ${from}`),
      "models/late.sql": table(`SELECT id::INT AS id FROM ${from}, early`),
    });
  async function runWith(dir: string, meanwhile: () => void) {
    const onEvent = (event) => event.kind === "finished" && event.model === "early" && meanwhile();
    const ws = await openWorkspace({ access: "write", projectDir: dir, onEvent });
    return run(ws).finally(() => ws.close());
  }
  const ids = async (dir: string) => (await duck(join(dir, "dev.duckdb"), "FROM late ORDER BY id")).map(({ id }) => id);

  test("a file that appears is left to the next run", async () => {
    const dir = project("feed");
    expect((await runWith(dir, () => writeFiles(dir, { "data/3.csv": rows(3) }))).status).toBe("ok");
    expect(await ids(dir)).toEqual([1, 2]);
    await ingotOk(dir, "run");
    expect(await ids(dir)).toEqual([1, 2, 3]);
  });

  test.each([
    ["is rewritten", "feed", (dir) => writeFiles(dir, { "data/2.csv": rows(7) })],
    ["goes", "feed", (dir) => renameSync(join(dir, "data/2.csv"), join(dir, ".away"))],
    ["goes from behind a stored view", "clocked", (dir) => renameSync(join(dir, "data/2.csv"), join(dir, ".away"))],
  ])("a file that %s fails the model, which the next run builds", async (_, from, change) => {
    const dir = project(from);
    const { diagnostics } = await runWith(dir, () => change(dir));
    expect(diagnostics).toMatchObject([{ code: "file-changed", model: "late" }]);
    writeFiles(dir, { "data/2.csv": rows(2) });
    await ingotOk(dir, "run");
    expect(await ids(dir)).toEqual([1, 2]);
  });
});

test("a glob matches the files that DuckDB's does", async () => {
  const paths = [
    "a.csv",
    "b1.csv",
    "[x].csv",
    "é.csv",
    "s/a.csv",
    "s/t/b.csv",
    "s/t/u/a.csv",
    "v.csv/c.csv",
    "a+(1).csv",
  ];
  const dir = tempProject(Object.fromEntries(paths.map((path) => [path, "id\n"])));
  const patterns = [
    "*.csv",
    "**/*.csv",
    "**",
    "s/**/a.csv",
    "*/t/*",
    "[a-b]*",
    "[!a]*.csv",
    "b?.csv",
    "[[]x].csv",
    "a+(1).*",
    "s/a.csv",
  ];
  for (const pattern of patterns) {
    const expected = await duck(":memory:", `SELECT file FROM glob('${dir}/${pattern}') ORDER BY file`);
    expect(
      listGlob(`${dir}/${pattern}`).files.map(({ id }) => ({ file: id })),
      pattern,
    ).toEqual(expected);
  }
});
