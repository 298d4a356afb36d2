import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { Session } from "../../src/backends/embedded/session.js";
import { failure } from "../../src/core/diagnostic.js";
import { openWorkspace, run } from "../../src/index.js";
import { duck, editFile, ingotOk, ingotWith, spawnIngot, tempProject, writeFiles } from "../support/cli.js";

async function shop(files: Record<string, string>): Promise<{ dir: string; add(row: string): Promise<unknown> }> {
  const dir = tempProject({
    "ingot.yml": "default_materialization: table\ntargets:\n  dev: {type: duckdb, database: dev.duckdb}\n",
    "models/orders.yml": "name: main.orders",
    ...files,
  });
  const sql = (statement: string) => duck(join(dir, "dev.duckdb"), statement);
  await sql("CREATE TABLE orders AS SELECT i AS id, i::VARCHAR AS note FROM range(5) AS r(i)");
  return { dir, add: (row) => sql(`INSERT INTO orders VALUES ${row}`) };
}

const byName = (list: readonly { name: string }[]) => Object.fromEntries(list.map((each) => [each.name, each]));
const rebuilds = async (dir: string, ...args: string[]) =>
  byName((await ingotOk(dir, "history", "--json", ...args)).json.rebuilds);
const manifests = (dir: string): string =>
  readdirSync(join(dir, ".ingot/runs"))
    .map((name) => readFileSync(join(dir, ".ingot/runs", name), "utf8"))
    .join();

test("tells the reasons for a rebuild apart, and names the clause", async () => {
  const { dir, add } = await shop({
    "models/plain.sql": "SELECT id FROM orders",
    "models/ranked.sql": "SELECT id,\n  rank() OVER (ORDER BY id) AS place\nFROM orders",
    "models/full.sql": "---\nrefresh: full\n---\nSELECT id FROM orders",
    "models/lucky.sql": "SELECT id, random() AS luck FROM orders",
  });
  await ingotOk(dir, "run");
  expect(await rebuilds(dir)).toMatchObject({
    plain: { reason: "first-build", still: false },
    full: { reason: "first-build", still: true },
  });
  await add("(5, '5')");
  await ingotOk(dir, "run");
  expect(await rebuilds(dir)).toMatchObject({
    plain: { reason: "cost", still: true, reasons: { cost: 1, "first-build": 1 } },
    ranked: { reason: "sql", still: true, place: "models/ranked.sql:2:3", clause: expect.stringContaining("rank()") },
    full: { reason: "refresh-full", still: true },
    lucky: { reason: "sql", clause: "SELECT id, random() AS luck FROM orders" },
  });
  expect((await ingotOk(dir, "history")).stdout).toContain("models/ranked.sql:2:3: rank()");

  await add("(6, '6')");
  await ingotOk(dir, "run", "--full-refresh", "--select", "plain");
  writeFiles(dir, { "models/ranked.sql": "SELECT id, id + 1 AS place FROM orders" });
  await ingotOk(dir, "run");
  await add("(7, '7')");
  await ingotOk(dir, "run", "--prefer-increments");
  expect(await rebuilds(dir)).toMatchObject({
    plain: { reasons: { "full-refresh": 1 } },
    ranked: { reason: "edit", still: false },
  });

  const { models, runs } = (await ingotOk(dir, "history", "plain", "--json")).json;
  expect(models).toMatchObject([{ runs: 5, ran: 4, methods: { whole: 3, keys: 1 }, rows_inserted: 5 + 6 + 7 + 1 }]);
  await duck(join(dir, "dev.duckdb"), "UPDATE ranked SET id = 0");
  await ingotOk(dir, "run", "--select", "ranked");
  expect(await rebuilds(dir, "ranked", "--limit", "1")).toMatchObject({ ranked: { reason: "unrecorded-rows" } });
  expect(models[0].seconds).toBeCloseTo(runs.reduce((sum, { models: [{ seconds }] }) => sum + seconds, 0));
  expect((await ingotOk(dir, "history", "plain", "--limit", "1")).stdout).toMatch(
    /ran +keys +[\d.]+ +0 +1 +the changes/,
  );
});

test("reads an older manifest, warns of a damaged one, and waits for no run", async () => {
  const entry = { name: "plain", status: "ran", partitions_computed: 0, seconds: 2 };
  const old = {
    format: 1,
    id: "1",
    command: "run",
    target: "dev",
    started_at: "2026-01-01T00:00:00.000Z",
    seconds: 3,
    status: "ok",
  };
  const { dir } = await shop({
    "models/plain.sql": "SELECT id FROM orders",
    ".ingot/runs/1.json": JSON.stringify({ ...old, models: [entry] }),
    ".ingot/runs/2.json": JSON.stringify({
      ...old,
      models: [{ ...entry, method: "whole", reasons: [{ kind: "code" }] }],
    }),
    ".ingot/runs/3.json": '{"format": 1, "mod',
    ".ingot/runs/4.json": "null",
  });
  const ws = await openWorkspace({ projectDir: dir, access: "write" });
  await run(ws);
  const { json } = await (await spawnIngot(dir, ["history", "--json", "--lock-timeout", "0"])).done.finally(ws.close);
  expect(json).toMatchObject({
    status: "ok",
    models: [{ ran: 3, methods: { whole: 2 } }],
    rebuilds: [{ reasons: { edit: 1, "first-build": 1 } }],
    diagnostics: [{ code: "bad-manifest" }, { code: "bad-manifest" }],
  });
  expect(json.runs).toContainEqual({ ...old, models: [entry] });
});

test("a manifest holds no secret from a clause", async () => {
  const { dir } = await shop({
    "models/m.sql": "SELECT rank() OVER (ORDER BY note = 'hunter2hunter2') AS r FROM orders",
  });
  editFile(dir, "ingot.yml", (text) => `${text}vars: {api_token: "\${API_TOKEN}"}`);
  await ingotWith({ env: { API_TOKEN: "hunter2hunter2" } }, dir, "run");
  expect(manifests(dir)).toContain("rank() OVER");
  expect(manifests(dir)).not.toContain("hunter2");
});

test("a manifest holds no value from the message of a failed increment", async () => {
  const { dir, add } = await shop({ "models/m.sql": "SELECT id FROM orders" });
  await ingotOk(dir, "run", "--prefer-increments");
  await add("(5, '5')");
  const send = Session.prototype.run;
  const spy = vi.spyOn(Session.prototype, "run").mockImplementation(function (this: Session, sql, parameters) {
    if (!sql.includes("_values")) return send.call(this, sql, parameters);
    return Promise.reject(failure({ code: "query-failed", message: "Could not convert 'Alice'.", help: "" }));
  });
  const { json } = await ingotOk(dir, "run", "--prefer-increments", "--json").finally(() => spy.mockRestore());
  expect(json.models[0].why).toBe("the increment failed: Could not convert 'Alice'.");
  expect(manifests(dir)).toContain('"why":"the increment failed"');
  expect(manifests(dir)).not.toContain("Alice");
});
