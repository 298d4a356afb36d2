/** Other programs beside a run: the published copy, and the storage version that decides which of them can open a file. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, linkSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { describe, expect, onTestFinished, test } from "vitest";
import { openWorkspace, run } from "../../src/index.js";
import { duck, editFile, ingot, ingotOk, type Row, repoRoot, tempProject, writeFiles } from "../support/cli.js";

const table = (sql: string): string => `---\nmaterialization: table\n---\n${sql}`;

const project = (target: string, files: Record<string, string> = {}): string =>
  tempProject({
    "ingot.yml": `targets:\n  dev: {type: duckdb, database: dev.duckdb, ${target}}\n`,
    "models/t.sql": table("SELECT 1 AS n"),
    "models/v.sql": "---\nmaterialization: view\n---\nSELECT n FROM t",
    ...files,
  });

const published = (files?: Record<string, string>): string => project("publish: readers.duckdb", files);
const setN = (dir: string, n: number): void => writeFiles(dir, { "models/t.sql": table(`SELECT ${n} AS n`) });
const attach = (path: string): string => `ATTACH '${path}' (READ_ONLY);`;
const inCopy = (dir: string, sql = "FROM readers.v"): Promise<Row[]> =>
  duck(":memory:", attach(join(dir, "readers.duckdb")) + sql);
const codes = async (dir: string, ...args: string[]): Promise<string[]> =>
  (await ingot(dir, ...args, "--json")).json.diagnostics.map(({ code }: { code: string }) => code);

/** Plain DuckDB in another process, which keeps its connection between statements. */
function notebook(): (sql: string) => Promise<unknown> {
  const program = `const connecting = require("@duckdb/node-api").DuckDBInstance.create().then((each) => each.connect());
    readline.createInterface(process.stdin).on("line", async (sql) => console.log(JSON.stringify(
      await (await connecting).runAndReadAll(sql).then((rows) => rows.getRowObjectsJson(), String))));`;
  const child = spawn(process.execPath, ["-e", program], { cwd: repoRoot, stdio: ["pipe", "pipe", "inherit"] });
  onTestFinished(() => void child.kill());
  const lines = createInterface(child.stdout);
  return async (sql) => {
    child.stdin.write(`${sql}\n`);
    return JSON.parse((await once(lines, "line"))[0]);
  };
}

describe("the published copy", () => {
  test("stays readable through a run, and gives the new rows when it is attached again", async () => {
    const dir = published();
    const [ask, copy] = [notebook(), join(dir, "readers.duckdb")];
    await ingotOk(dir, "run");
    expect(statSync(copy).mode & 0o222).toBe(0);
    expect(await ask(`${attach(copy)} FROM readers.v`)).toEqual([{ n: 1 }]);

    setN(dir, 2);
    const ws = await openWorkspace({ projectDir: dir, access: "write", lockTimeoutSeconds: 0 });
    expect((await run(ws)).status).toBe("ok");
    expect(await ask(attach(join(dir, "dev.duckdb")))).toContain("lock");
    expect((await ingotOk(dir, "query", "FROM v", "--database", copy, "--json")).stdout).toContain("1");
    await ws.close();

    expect(await ask("FROM readers.v")).toEqual([{ n: 1 }]);
    expect(await ask(`DETACH readers; ${attach(copy)} FROM readers.v`)).toEqual([{ n: 2 }]);
    expect((await ingotOk(dir, "status", "--database", copy)).stdout).toContain("Nothing is known to be stale");
  });

  test("is named in the error of a run that a reader holds up", async () => {
    const [dir, ask] = [project(""), notebook()];
    await ingotOk(dir, "run");
    await ask(attach(join(dir, "dev.duckdb")));
    expect((await ingot(dir, "run", "--lock-timeout", "0")).stderr).toContain("`publish: readers.duckdb`");
  });

  test("is left alone when nothing changed, and repaired when it is missing or behind", async () => {
    const dir = published();
    const copy = join(dir, "readers.duckdb");
    await ingotOk(dir, "run");
    const { ino, mtimeMs } = statSync(copy);
    writeFiles(dir, { ".readers.duckdb.draft": "what a crash left" });
    await ingotOk(dir, "run");
    expect(statSync(copy)).toMatchObject({ ino, mtimeMs });
    expect(readdirSync(dir).filter((name) => name.includes("draft"))).toEqual([]);

    rmSync(copy);
    writeFiles(dir, { "readers.duckdb.wal": "the log of the deleted copy" });
    await ingotOk(dir, "run");
    expect([await inCopy(dir), existsSync(`${copy}.wal`)]).toEqual([[{ n: 1 }], false]);

    await duck(join(dir, "dev.duckdb"), "PRAGMA disable_checkpoint_on_shutdown; CREATE TABLE own AS SELECT 5 AS n");
    await ingotOk(dir, "run");
    expect(await inCopy(dir, "FROM readers.own")).toEqual([{ n: 5 }]);

    rmSync(join(dir, "dev.duckdb"));
    setN(dir, 3);
    await ingotOk(dir, "run");
    expect(await inCopy(dir)).toEqual([{ n: 3 }]);
  });

  test("follows a failed run, but no cancelled one, dry one or one into another file", async () => {
    const dir = published({ "models/bad.sql": table("SELECT CAST('x' || n AS INTEGER) AS n FROM t") });
    expect((await ingot(dir, "run")).code).toBe(1);
    expect(await inCopy(dir)).toEqual([{ n: 1 }]);

    setN(dir, 2);
    await ingot(dir, "run", "--dry-run");
    await ingot(dir, "run", "--database", "scratch.duckdb");
    const cancel = new AbortController();
    const ws = await openWorkspace({ projectDir: dir, access: "write", signal: cancel.signal });
    await run(ws);
    cancel.abort();
    await ws.close();
    expect(await inCopy(dir)).toEqual([{ n: 1 }]);
    await ingotOk(dir, "run", "--exclude", "bad");
    expect(await inCopy(dir)).toEqual([{ n: 2 }]);
  });

  test("replaces nothing that ingot did not publish, and takes no writes", async () => {
    const dir = published({ "readers.duckdb": "mine" });
    const copy = join(dir, "readers.duckdb");
    expect(await codes(dir, "run")).toEqual(["not-published"]);
    expect([readFileSync(copy, "utf8"), existsSync(join(dir, "dev.duckdb"))]).toEqual(["mine", false]);

    rmSync(copy);
    await ingotOk(dir, "run");
    expect(await codes(dir, "run", "--database", "readers.duckdb")).toEqual(["not-writable"]);
    editFile(dir, "ingot.yml", (text) => `${text}  other: {type: duckdb, database: b.duckdb, publish: readers.duckdb}`);
    expect((await ingot(dir, "run", "--target", "other")).stderr).toContain("the copy of another database");

    for (const setting of ["", "PRAGMA disable_checkpoint_on_shutdown;"]) {
      chmodSync(copy, 0o644);
      await duck(copy, `${setting} CREATE TABLE notes AS SELECT 7 AS n`);
      const { code, json } = await ingot(dir, "run", "--json");
      expect([code, json.status, json.diagnostics[0].code]).toEqual([1, "error", "not-published"]);
      expect(await inCopy(dir, "FROM readers.notes")).toEqual([{ n: 7 }]);
      rmSync(copy);
      await ingotOk(dir, "run");
    }
    for (const link of [linkSync, symlinkSync]) {
      rmSync(copy);
      link(join(dir, "dev.duckdb"), copy);
      expect(await codes(dir, "run")).toEqual(["not-published"]);
    }
  });

  test.each(["dev.duckdb", "./dev.duckdb.wal", "'s3://bucket/r.duckdb'", "readers/"])(
    "cannot be at %s",
    async (path) => {
      const { code, stderr } = await ingot(project(`publish: ${path}`), "run");
      expect([code, stderr]).toEqual([2, expect.stringContaining("ingot.yml:2")]);
    },
  );

  test("cannot be a source", async () => {
    const dir = published({ "models/sources/s.yml": "connection: old\nname: main.t" });
    editFile(dir, "ingot.yml", (text) => `${text}connections:\n  old: {type: duckdb, database: readers.duckdb}`);
    expect((await ingot(dir, "run")).stderr).toContain("would publish its copy over");
  });

  test.each(["dev", "readers"])("needs the database's file name for a view in the schema %s", async (schema) => {
    const dir = project(`schema: ${schema}, publish: readers.duckdb`);
    expect((await ingot(dir, "run")).stderr).toContain("`publish: readers/dev.duckdb`");
    editFile(dir, "ingot.yml", (text) => text.replace("readers.duckdb", "readers/dev.duckdb"));
    await ingotOk(dir, "run");
    expect(await duck(":memory:", `${attach(join(dir, "readers/dev.duckdb"))} FROM dev.${schema}.v`)).toEqual([
      { n: 1 },
    ]);
  });
});

describe("the storage version", () => {
  const tuple = { "models/pair.sql": table("SELECT (n, 2) AS p FROM t"), "models/z.sql": table("FROM pair") };
  const versionOf = async (dir: string): Promise<unknown> =>
    (await duck(join(dir, "dev.duckdb"), "SELECT max(tags['storage_version']) AS v FROM duckdb_databases()"))[0]?.v;

  test.each(["run", "build"])("is 1.5 until a model needs more, and %s then goes on", async (command) => {
    const dir = published({ "models/none.sql": "smelt.check none AS (FROM t WHERE n < 0)" });
    await ingotOk(dir, command);
    expect(await versionOf(dir)).toBe("v1.5.0+");

    setN(dir, 2);
    writeFiles(dir, tuple);
    const { json } = await ingotOk(dir, command, "--json");
    expect(json.diagnostics).toMatchObject([{ code: "raised-storage" }]);
    expect(json.models.filter(({ name }: Row) => name !== "v")).toMatchObject(Array(3).fill({ status: "ran" }));
    expect(await versionOf(dir)).toBe("v2.0.0+");
    expect(await inCopy(dir, "SELECT p::VARCHAR AS p FROM readers.z")).toEqual([{ p: "(2, 2)" }]);
    expect((await ingotOk(dir, "status")).stdout).toContain("Nothing is known to be stale");
  });

  test("stays where the target or an older DuckDB has chosen it, until the target allows more", async () => {
    const pinned = project("settings: {storage_compatibility_version: v1.5.0}", tuple);
    expect([await codes(pinned, "run"), await versionOf(pinned)]).toEqual([["old-storage"], "v1.5.0+"]);

    const old = project("", tuple);
    await duck(":memory:", `ATTACH '${join(old, "dev.duckdb")}' (STORAGE_VERSION 'v1.0.0')`);
    expect((await ingot(old, "run")).stderr).toContain("`storage_compatibility_version: v2.0.0`");
    expect(await versionOf(old)).toBe("v1.0.0+");
    editFile(old, "ingot.yml", (text) => text.replace("}", "settings: {storage_compatibility_version: v2.0.0}}"));
    await ingotOk(old, "run");
    expect(await versionOf(old)).toBe("v2.0.0+");
  });
});
