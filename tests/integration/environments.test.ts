import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { duck, ingot, ingotOk, writeFiles } from "../support/cli.js";
import {
  computed,
  doubled,
  gross,
  ordersOf,
  promoteAfterLateRows,
  rebuilt,
  shop,
  stored,
  takings,
} from "../support/environments.js";

const inDatabase = (dir, sql) => duck(join(dir, "dev.duckdb"), sql);
const traces = (dir) =>
  inDatabase(
    dir,
    `SELECT schema_name AS name FROM duckdb_schemas() WHERE name LIKE '%env%'
     UNION ALL SELECT key FROM _ingot.state WHERE contains(key, '__env_')`,
  );

async function refusal(dir, ...args) {
  const { code, json } = await ingot(dir, ...args, "--json");
  return [code, json.diagnostics[0]?.code];
}

/** Built in production, and then edited. */
async function edited(files = {}) {
  const dir = shop(undefined, files);
  await ingotOk(dir, "build");
  writeFiles(dir, takings(doubled));
  return dir;
}

test("promoted tables are not computed again, and rows that came meanwhile are stale as usual", async () => {
  const dir = shop();
  await promoteAfterLateRows(dir);
  expect(await traces(dir)).toEqual([]);
});

test("only changed models and their readers are built, and a dropped environment leaves nothing", async () => {
  const dir = await edited({
    "models/shops.sql": "---\nmaterialization: table\n---\nSELECT DISTINCT shop FROM sources.orders",
    "models/by_table.sql": "SELECT sum(amount) AS amount FROM main.takings",
  });
  writeFiles(dir, ordersOf(4));
  await ingotOk(dir, "run", "--env", "pr-7", "--dry-run");
  expect(await traces(dir)).toEqual([]);
  expect(await computed(dir, "--env", "pr-7")).toEqual({ takings: 4, totals: 4, best: 0, by_table: 0 });
  expect(await stored(dir, "--env", "pr-7")).toEqual(await rebuilt(dir, doubled));
  expect(await inDatabase(dir, "FROM main__env_pr_7.by_table")).toEqual(
    await inDatabase(dir, "SELECT sum(amount) AS amount FROM main__env_pr_7.takings"),
  );
  expect((await ingotOk(dir, "env", "list", "--json")).json.environments).toMatchObject([{ name: "pr_7" }]);
  await ingotOk(dir, "env", "drop", "pr-7");
  expect(await traces(dir)).toEqual([]);
  expect(await refusal(dir, "query", "FROM best", "--env", "pr-7")).toEqual([2, "unknown-environment"]);
});

test("a window limits the work, and promoting it loses no other partition", async () => {
  const dir = await edited();
  const window = ["--start", "2026-04-02", "--end", "2026-04-03"];
  expect(await computed(dir, "--env", "trial", ...window)).toEqual({ takings: 1, totals: 1, best: 0 });
  expect((await ingotOk(dir, "promote", "trial", "--json")).json.models[0]).toEqual({ name: "takings", partly: true });
  expect(await stored(dir)).toEqual(await rebuilt(dir, gross.replace("total", "total * if(day = '2026-04-02', 2, 1)")));
  expect(await computed(dir)).toEqual({ takings: 2, totals: 2 });
  expect(await stored(dir)).toEqual(await rebuilt(dir, doubled));
});

test("production may run on, and someone may delete the environment's rows, without harm after a promotion", async () => {
  const dir = await edited();
  await ingotOk(dir, "run", "--env", "trial");
  await inDatabase(dir, "DELETE FROM main__env_trial.takings WHERE shop = 1 AND day = '2026-04-03'");
  rmSync(join(dir, "data/1.csv"));
  writeFiles(dir, { ...takings(gross), ...ordersOf(4) });
  await ingotOk(dir, "run");
  writeFiles(dir, takings(doubled));
  await ingotOk(dir, "promote", "trial");
  await ingotOk(dir, "run");
  expect(await stored(dir)).toEqual(await rebuilt(dir, doubled));
});

test("a promotion that cannot finish changes nothing", async () => {
  const dir = await edited({
    "models/joined.sql": "SELECT count(*) AS n FROM best, sources.notes",
    "models/sources/notes.yml": "path: notes.csv\ncolumns: [{name: note, type: TEXT}]",
    "notes.csv": "note\na\n",
  });
  await ingotOk(dir, "run", "--env", "trial");
  const before = await rebuilt(dir, gross);

  writeFiles(dir, takings(doubled.replace("2", "3")));
  expect(await refusal(dir, "promote", "trial")).toEqual([1, "not-built"]);
  writeFiles(dir, takings(doubled));
  // The last view cannot be created without its file, and by then the tables have been written.
  rmSync(join(dir, "notes.csv"));
  expect((await ingot(dir, "promote", "trial")).code).toBe(1);
  expect(await stored(dir)).toEqual(before);
  expect(await stored(dir, "--env", "trial")).toEqual(await rebuilt(dir, doubled));
});

test("changed seeds and merged tables go along, unless production has merged other rows since", async () => {
  const dir = shop(undefined, {
    "models/names.csv": "shop,name\n1,Quay\n",
    "models/known.sql": "---\nstrategy: merge\nunique_key: shop\n---\nSELECT * FROM names",
  });
  const run = (names, ...flags) => {
    writeFiles(dir, { "models/names.csv": `shop,name\n${names}\n` });
    return ingotOk(dir, "build", "--json", ...flags);
  };
  const known = async () => (await inDatabase(dir, "FROM known ORDER BY shop")).map(({ name }) => name);
  await run("1,Quay");
  expect(await computed(dir, "--env", "idle")).toEqual({});
  await run("2,Mill", "--env", "first");
  await run("3,Park", "--env", "second");
  await ingotOk(dir, "promote", "second");
  expect((await run("3,Park")).json.seeds).toMatchObject([{ status: "fresh" }]);

  writeFiles(dir, { "models/names.csv": "shop,name\n2,Mill\n" });
  expect(await refusal(dir, "promote", "first")).toEqual([1, "diverged"]);
  expect(await known()).toEqual(["Quay", "Park"]);
});

test.each(["strategy: merge", "strategy: scd2"])(
  "a table with %s that is dropped from an environment is copied again, with its history",
  async (strategy) => {
    const known = (sql) => ({ "models/known.sql": `---\n${strategy}\nunique_key: shop\n---\n${sql}` });
    const dir = shop(undefined, { "models/names.csv": "shop,name\n1,Quay\n", ...known("SELECT * FROM names") });
    await ingotOk(dir, "build");
    writeFiles(dir, { "models/names.csv": "shop,name\n2,Mill\n" });
    await ingotOk(dir, "build");
    writeFiles(dir, known("SELECT * FROM names WHERE shop > 0"));
    await ingotOk(dir, "run", "--env", "trial");
    await inDatabase(dir, "DROP SCHEMA main__env_trial CASCADE");
    await ingotOk(dir, "run", "--env", "trial");
    await ingotOk(dir, "promote", "trial");
    expect(await inDatabase(dir, "SELECT name FROM known ORDER BY shop")).toEqual([{ name: "Quay" }, { name: "Mill" }]);
  },
);

test("bad names and unknown environments are refused", async () => {
  const dir = shop();
  expect(await refusal(dir, "run", "--env", "a; b")).toEqual([2, "bad-environment"]);
  expect(await refusal(dir, "promote", "nothing")).toEqual([2, "unknown-environment"]);
  expect(await refusal(dir, "env", "drop", "main")).toEqual([2, "unknown-environment"]);
  expect(await refusal(dir, "copy", "--from", "dev", "--to", "files", "--env", "a")).toEqual([2, "bad-arguments"]);
});
