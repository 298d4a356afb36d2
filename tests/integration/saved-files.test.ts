/** Files as editors, Windows and spreadsheets save them give the clean file's rows, or a message that names the cause. */
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { duck, ingot, ingotOk, spawnIngot, tempProject, writeFiles } from "../support/cli.js";

const target = "targets:\n  dev: {type: duckdb, database: dev.duckdb}\n";
const csv = "code,név,day\n007,Zoë 東京,2026-03-08\n012,O'Neil,2026-03-09\n";
const select = (from: string) => `SELECT code, "név" AS who, -- a comment\n  day\nFROM ${from}\n`;
const expected = [
  { code: "007", who: "Zoë 東京", day: "2026-03-08" },
  { code: "012", who: "O'Neil", day: "2026-03-09" },
];
const daily =
  "---\nrefresh: incremental\ngrain: partition\ntimeseries: {partition_column: day, granularity: day}\n---\n";
const source = `path: data/*.csv
timeseries: {partition_column: day, granularity: day}
columns:
  - {name: code, type: VARCHAR}
  - {name: név, type: VARCHAR}
  - {name: day, type: DATE}
`;

const projects = {
  native: {
    "ingot.yml": target,
    "seeds/people.csv": csv,
    "data/a [1].csv": csv,
    "data/a 1.csv": "code,név,day\n",
    "models/données.yml": source,
    "models/out.sql": `${daily}${select("données")}WHERE code IN (SELECT code FROM seeds.people)\n`,
  },
  dbt: {
    "dbt_project.yml": "name: t\nprofile: t\nseeds:\n  +column_types: {code: varchar}\n",
    "profiles.yml": "t:\n  target: dev\n  outputs:\n    dev: {type: duckdb, path: dev.duckdb}\n",
    "seeds/people.csv": csv,
    "macros/people.sql": "{% macro people() %}\n{{ ref('people') }}\n{% endmacro %}\n",
    "models/schema.yml": "version: 2\nmodels:\n  - name: out\n    columns:\n      - {name: code, tests: [unique]}\n",
    "models/out.sql": `{{ config(materialized='table') }}\n${select("{{ people() }}")}`,
  },
  bruin: {
    ".bruin.yml":
      "environments:\n  default:\n    connections:\n      duckdb:\n        - {name: duckdb-default, path: dev.duckdb}\n",
    "pipeline.yml": "name: t\n",
    "assets/people.csv": csv,
    "assets/people.asset.yml": "name: main.people\ntype: duckdb.seed\nparameters:\n  path: people.csv\n",
    "assets/out.sql": `/* @bruin\nname: main.out\ntype: duckdb.sql\ndepends: [main.people]\nmaterialization:\n  type: table\n@bruin */\n${select("main.people")}`,
  },
};

type Save = (text: string, path: string) => string | Uint8Array;
const isModel = (path: string) => path.endsWith("out.sql");

const saves: Record<string, Save> = {
  "on Windows, from a spreadsheet": (text, path) => {
    const separated = path.endsWith(".csv") ? text.replaceAll(",", ";").replace("code", "CODE") : text;
    return `\uFEFF${isModel(path) ? `${text.trimEnd()};\n-- the end;` : separated}`.replaceAll("\n", "\r\n");
  },
  "with old line ends and no last one": (text, path) =>
    `${text.trimEnd()}${isModel(path) ? " ;; /* done */" : ""}`.replaceAll("\n", "\r"),
};

function saved(files: Record<string, string>, save: Save): string {
  const dir = join(tempProject(), 'Zoë\'s "files" [2] (copy) {a,b} * 東京');
  writeFiles(dir, Object.fromEntries(Object.entries(files).map(([path, text]) => [path, save(text, path)])));
  return dir;
}

const stored = (dir: string) => duck(join(dir, "dev.duckdb"), "SELECT code AS code, who, day FROM out ORDER BY 1");

describe.each(Object.entries(projects))("a %s project", (_, files) => {
  test.each(Object.entries(saves))("saved %s, in a folder with an odd name, gives the same rows", async (_, save) => {
    const dir = saved(files, save);
    await ingotOk(dir, "build");
    expect(await stored(dir)).toEqual(expected);
  });

  test.each(["utf16le", "latin1"] as const)("with a model in %s is refused by name", async (encoding) => {
    const dir = saved(files, (text, path) => (isModel(path) ? Buffer.from(text, encoding) : text));
    const { code, json } = await ingot(dir, "build", "--json");
    expect([code, json.diagnostics]).toMatchObject([
      2,
      [{ code: "bad-encoding", file: expect.stringMatching(/out.sql$/) }],
    ]);
  });
});

describe("a CSV source", () => {
  const project = (files: Record<string, string | Uint8Array>) =>
    tempProject({ "ingot.yml": target, "models/s.yml": source, "models/out.sql": daily + select("s"), ...files });

  test("may mix delimiters, column orders and compression", async () => {
    const dir = project({
      "models/s.yml": source.replace("*.csv", "*\nformat: csv"),
      "data/a.csv.gz": gzipSync("code,név,day\n007,Zoë 東京,2026-03-08\n"),
      "data/b.txt": "day;code;név\n2026-03-09;012;O'Neil\n",
    });
    await ingotOk(dir, "build");
    expect(await stored(dir)).toEqual(expected);
  });

  test("keeps apostrophes around a value", async () => {
    const dir = project({ "data/a.csv": "code,név,day\n'1','a',2026-03-08\n" });
    await ingotOk(dir, "build");
    expect(await stored(dir)).toEqual([{ code: "'1'", who: "'a'", day: "2026-03-08" }]);
  });

  test.each([
    ["a short row", "code,név,day\n1,a,2026-03-10\n2\n", "Line 3 of data/b.csv does not have as many values"],
    ["a long row", "code;név;day\n1;a;b;2026-03-10\n", "Line 2 of data/b.csv does not have as many values"],
    ["a local date", "code,név,day\n1,a,10/03/2026\n", 'Line 2 of data/b.csv has "10/03/2026" in day, which is DATE'],
    ["a title", "Report\ncode,név,day\n1,a,2026-03-10\n", "The first line of data/b.csv names no column"],
    ["Latin-1", Buffer.from(csv, "latin1"), "data/b.csv is not UTF-8 text"],
  ])("with %s in a new file stops the run, and the table stays", async (_, content, words) => {
    const dir = project({ "data/a.csv": csv });
    await ingotOk(dir, "build");
    writeFiles(dir, { "data/b.csv": content });
    const { code, stderr } = await ingot(dir, "run");
    expect(stderr).toContain(words);
    expect([code === 0, await stored(dir)]).toEqual([false, expected]);
  });

  test("with a misspelt column is refused at the declaration", async () => {
    const dir = project({ "data/a.csv": csv.replace("code", "codes") });
    expect((await ingot(dir, "build", "--json")).json.diagnostics).toMatchObject([
      { code: "missing-column", file: "models/s.yml", line: 4, column: 12, help: expect.stringContaining("codes") },
    ]);
  });
});

test("JSON lines load with a byte-order mark and CRLF, and a key in another case is reported", async () => {
  const lines = expected.map(({ code, who, day }) => `${JSON.stringify({ Code: code, név: who, day })}\r\n`);
  const dir = tempProject({
    "ingot.yml": target,
    "data/a.jsonl": `\uFEFF${lines.join("")}\r\n`,
    "models/s.yml": source.replace("csv", "jsonl"),
    "models/out.sql": daily + select("s"),
  });
  const { diagnostics } = (await ingotOk(dir, "build", "--json")).json;
  expect(diagnostics).toMatchObject([{ code: "missing-column", severity: "warning", line: 4 }]);
  writeFiles(dir, { "models/s.yml": source.replace("csv", "jsonl").replace("code", "Code") });
  await ingotOk(dir, "build");
  expect(await stored(dir)).toEqual(expected);
});

test.each([
  { TZ: "America/New_York", LC_ALL: "tr_TR.UTF-8" },
  { TZ: "Pacific/Kiritimati", LC_ALL: "th_TH.UTF-8" },
])("a host in $TZ and $LC_ALL builds the same rows", async (env) => {
  // New York has no 02:30 on this day, Turkish has no capital for i, and Thai years count from 543 BC.
  const dir = tempProject({
    "ingot.yml": target,
    "data/a.csv": "at,amount\n2026-03-08 02:30:00,1.5\n2026-03-08 23:30:00-05,2\n",
    "models/ITEMS.yml": "path: data/*.csv\ntimeseries: {partition_column: at, granularity: day}\n",
    "models/out.sql": `${daily}SELECT CAST("at" AS DATE) AS day, year("at") AS y, strftime("at", '%b %H:%M') AS t, upper('i') AS i, amount FROM items`,
  });
  const build = await (
    await spawnIngot(dir, ["build", "--start", "2026-03-08", "--end", "2026-03-10", "--json"], { env })
  ).done;
  expect(build.json.models[0].written).toEqual([["2026-03-08", "2026-03-10"]]);
  expect(await duck(join(dir, "dev.duckdb"), "FROM out ORDER BY day")).toEqual([
    { day: "2026-03-08", y: "2026", t: "Mar 02:30", i: "I", amount: 1.5 },
    { day: "2026-03-09", y: "2026", t: "Mar 04:30", i: "I", amount: 2 },
  ]);
  expect((await ingotOk(dir, "run", "--json")).json.models[0].status).toBe("fresh");
});
