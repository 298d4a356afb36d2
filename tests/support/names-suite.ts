/** Chosen names, moves, hooks and prune, as every target must have them. */
import { mkdirSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { openWorkspace } from "../../src/engine/commands/open.js";
import { run } from "../../src/engine/commands/run/run.js";
import { duck, editFile, ingot, ingotOk, tempProject, writeFiles } from "./cli.js";

export const model = (frontmatter: string, sql: string) => `---\n${frontmatter}\n---\n${sql}\n`;
export const byDay = "refresh: incremental\ntimeseries: {partition_column: day, granularity: day}";

/** `target` gives a target's YAML for a schema. `prefix` starts the name of every schema. */
export interface Place {
  target(schema: string): string;
  prefix(): string;
}

export const onDuckDb: Place = {
  target: (schema) => `{type: duckdb, database: dev.duckdb, schema: ${schema}}`,
  prefix: () => "s",
};

export async function project({ target, prefix }: Place, files: Record<string, string>) {
  const s = prefix();
  const filled = (text: string) => text.replaceAll("@", s);
  const write = (more: Record<string, string>) =>
    writeFiles(dir, Object.fromEntries(Object.entries(more).map(([path, text]) => [path, filled(text)])));
  const dir = tempProject();
  const targets = `  dev: ${target(s)}\n  other: ${target(`${s}_other`)}\n  origin: {type: duckdb, database: origin.duckdb}`;
  write({
    "ingot.yml": `name: names\ntargets:\n${targets}\n`,
    "models/sources/events.yml": "timeseries: {partition_column: day, granularity: day}\nretention: 10 days\n",
    ...files,
  });
  async function load(sql: string) {
    await duck(join(dir, "origin.duckdb"), sql);
    await ingotOk(dir, "copy", "--from", "origin", "--to", "dev");
  }
  await load(`CREATE TABLE sources_events AS FROM (VALUES (DATE '2026-03-01', 1, 10), (DATE '2026-03-20', 1, 30),
    (DATE '2026-03-21', 2, 40)) t(day, id, amount)`);
  return {
    ...{ dir, s, write, load },
    expire: () => load("DELETE FROM sources_events WHERE day < '2026-03-10'"),
    ok: (...args: string[]) => ingotOk(dir, ...args.map(filled)),
    async refused(says: RegExp, ...args: string[]) {
      const { code, stderr } = await ingot(dir, ...args.map(filled));
      expect([code === 0, stderr]).toEqual([false, expect.stringMatching(says)]);
    },
    column: async (sql: string) =>
      (await ingotOk(dir, "query", "--format", "json", filled(sql))).json.map((row) => Object.values(row)[0]),
    statuses: async (...args: string[]) =>
      Object.fromEntries((await ingotOk(dir, "run", "--json", ...args)).json.models.map((m) => [m.name, m.status])),
    edit: (path: string, from: string | RegExp, to: string) =>
      editFile(dir, path, (text) => text.replace(from, filled(to))),
    remove: (...paths: string[]) => paths.map((path) => rmSync(join(dir, path))),
    move(from: string, to: string, keys = "") {
      mkdirSync(dirname(join(dir, to)), { recursive: true });
      renameSync(join(dir, from), join(dir, to));
      if (keys) editFile(dir, to, (text) => text.replace("---\n", `---\n${filled(keys)}\n`));
    },
  };
}

export const daily = model(byDay, "SELECT day, id, sum(amount)::INT AS total FROM sources.events GROUP BY ALL");
export const seen = model("strategy: merge\nunique_key: day", "SELECT day, amount FROM sources.events");
export const totals = model(
  "refresh: incremental\ngrain: key",
  "SELECT id, sum(total)::INT AS total FROM daily GROUP BY id",
);

export function namesSuite(place: Place): void {
  test("a renamed model keeps its table and its history, and its readers stay fresh", async () => {
    const p = await project(place, {
      "models/daily.sql": daily,
      "models/totals.sql": totals,
      "models/seen.sql": seen,
      "models/doubled.sql": model(byDay, "SELECT day, total * 2 AS total FROM daily"),
      "models/shown.sql": "SELECT day, total FROM daily",
      "models/plain.sql": model("materialization: table", "SELECT max(total) AS most FROM shown"),
    });
    await p.ok("run");
    await p.expire();
    p.move("models/daily.sql", "models/marts/days.sql", "renamed_from: daily");
    p.move("models/totals.sql", "models/marts/sums.sql", "renamed_from: totals");
    p.move("models/seen.sql", "models/known.sql", "renamed_from: seen");
    p.edit("ingot.yml", /$/, "models: {marts: {schema: @_marts}}\n");
    for (const reader of ["marts/sums", "doubled", "shown"])
      p.edit(`models/${reader}.sql`, "FROM daily", "FROM marts.days");

    const fresh = { "marts.days": "fresh", "marts.sums": "fresh", doubled: "fresh", plain: "fresh" };
    expect(await p.statuses("--dry-run")).toMatchObject(fresh);
    expect((await p.ok("prune", "--json")).json.tables).toEqual([]);
    expect(await p.statuses()).toMatchObject(fresh);
    expect(await p.column("SELECT amount FROM @.known ORDER BY day")).toEqual([10, 30, 40]);
    await p.refused(/no model, seed or source/, "query", "FROM @.daily");

    await p.load("UPDATE sources_events SET amount = 31 WHERE amount = 30");
    await p.ok("run");
    expect(await p.column("SELECT total FROM @_marts.sums ORDER BY id")).toEqual([41, 40]);
    expect(await p.column("SELECT total FROM doubled ORDER BY day")).toEqual([20, 62, 80]);
    expect(await p.column("SELECT total FROM shown ORDER BY day")).toEqual([10, 31, 40]);
    expect((await p.ok("prune", "--json")).json.tables).toEqual([]);
  });

  test("prune drops a removed model's table from a schema that no model uses, and asks before it drops history", async () => {
    const p = await project(place, {
      "models/daily.sql": daily,
      "models/totals.sql": totals.replace("---\n", "---\nschema: @_marts\nalias: sums\n"),
      "models/one.sql": model("schema: @_marts", "SELECT 1 AS n"),
    });
    await p.ok("run");
    await p.refused(/a target with the schema \w+ built/, "run", "--target", "other", "--select", "one");
    await p.expire();
    p.edit("models/daily.sql", "---\n", "---\nschema: @_marts\n");
    await p.ok("run");
    p.remove("models/daily.sql", "models/totals.sql", "models/one.sql");
    expect((await p.ok("prune", "--json", "--target", "other")).json.tables).toEqual([]);
    const helpers = ["partials", "totals"].map((role) => `${p.s}_marts__ingot.sums__${role}`);
    const { tables } = (await p.ok("prune", "--json")).json;
    expect(tables).toMatchObject([
      { table: `${p.s}_marts.daily`, model: "daily", history: true },
      { table: `${p.s}_marts.one`, model: "one", history: false },
      { table: `${p.s}_marts.sums`, model: "totals", helpers },
    ]);
    await p.refused(/--discard-history \w+.daily/, "prune", "--yes");
    expect((await p.ok("prune", "--yes", "--discard-history", "*", "--json")).json.tables).toEqual(tables);
    expect((await p.ok("prune")).stdout).toContain("Nothing to prune");
    await p.refused(/no model, seed or source/, "query", `FROM ${helpers[0]}`);
  });
}

/** Runs, and fails at the write or the record with this number. Gives whether it got that far. */
async function failsAt(dir: string, number: number): Promise<boolean> {
  const ws = await openWorkspace({ access: "write", projectDir: dir });
  let count = 0;
  const failing =
    (step) =>
    (...args) =>
      ++count === number ? Promise.reject(new Error("cut short")) : step(...args);
  try {
    const real = await ws.backend();
    const transaction = (work) =>
      real.transaction((own) => work({ ...own, write: failing(own.write), putState: failing(own.putState) }));
    await run({ ...ws, backend: async () => ({ ...real, transaction }) });
    return false;
  } catch (error) {
    expect(error.message).toBe("cut short");
    return true;
  } finally {
    await ws.close();
  }
}

export function cutShortSuite(place: Place, steps: readonly number[]): void {
  test("a move that is cut short at any step is finished by the next run", async () => {
    const sums = model(
      "refresh: incremental\ngrain: key",
      "SELECT id, sum(amount)::INT AS total FROM sources.events GROUP BY id",
    );
    const p = await project(place, { "models/t0.sql": sums });
    await p.ok("run");
    await p.expire();
    for (const [at, step] of steps.entries()) {
      p.remove(`models/t${at}.sql`);
      p.write({
        [`models/t${at + 1}.sql`]: sums.replace(
          "---\n",
          `---\nrenamed_from: t${at}\nschema: @${at % 2 ? "" : "_marts"}\n`,
        ),
      });
      expect(await failsAt(p.dir, step), `step ${step}`).toBe(true);
      expect(await p.statuses(), `step ${step}`).toEqual({ [`t${at + 1}`]: "fresh" });
    }
    expect(await p.column(`SELECT total FROM t${steps.length} ORDER BY id`)).toEqual([40, 40]);
    expect((await p.ok("prune", "--json")).json.tables).toEqual([]);
  });
}
