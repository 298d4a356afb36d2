/** The description of a target, and `diff` against it. review-edits.test.ts holds the answers to those of the target. */
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { diffMarkdown } from "../../src/cli/render/diff-markdown.js";
import { duck, ingot, ingotOk, ingotWith, tempProject, writeFiles } from "../support/cli.js";
import { apply, asTable, byPartition, checkout, frontmatter } from "../support/review.js";

const config = "name: shop\ntargets: {prod: {type: duckdb, database: prod.duckdb}}\n";
const against = ["diff", "--against", "production.json"];
const saved = (dir) => readFileSync(join(dir, "production.json"), "utf8");
const statuses = ({ json }) => Object.fromEntries(json.models.map(({ name, status }) => [name, status]));

/** Built and described. `sql` makes what the warehouse has besides. */
async function described(files: Record<string, string>, sql = "", env = {}): Promise<string> {
  const dir = tempProject({ "ingot.yml": config, ...files });
  if (sql) await duck(join(dir, "prod.duckdb"), sql);
  for (const args of [["run"], ["describe", "-o", "production.json"]]) {
    const { code, stderr } = await ingotWith({ env }, dir, ...args);
    expect(code, stderr).toBe(0);
  }
  return dir;
}

/** On CI, after this edit. */
function review(dir: string, edit: Parameters<typeof apply>[1] = {}, ...more: string[]) {
  const ci = checkout(dir);
  apply(ci, edit);
  return ingot(ci, ...against, ...(more.length > 0 ? more : ["--json"]));
}

const people = {
  "data/people.csv": "id,name\n1,Zaphod\n",
  "sources/people.yml": "path: data/people.csv",
  "models/shown.sql": "SELECT * FROM smelt.sources.people",
  "models/names.sql": asTable("SELECT id, upper(name) AS name FROM shown"),
};

describe("a description", () => {
  test("is of what was built, whatever the checkout has by now, and names no row or place", async () => {
    const dir = await described(people);
    const first = saved(dir);
    expect(first).not.toMatch(/zaphod|people\.csv|prod\.duckdb|ingot-test-/i);
    await ingotOk(dir, "run");
    apply(dir, { "models/shown.sql": ["*", "id"], "models/names.sql": null, "models/other.sql": "SELECT nothing" });
    expect((await ingotOk(dir, "describe")).stdout).toBe(first);
    apply(dir, { ...people, "data/people.csv": "id,name\n7,Arthur\n8,Ford\n", "models/other.sql": null });
    await ingotOk(dir, "run");
    expect((await ingotOk(dir, "describe", "--json")).stdout).toBe(first);
    expect((await review(dir)).code).toBe(0);
  });

  test("takes the outlines that an earlier version did not leave from the checkout", async () => {
    const dir = await described(people);
    const first = saved(dir);
    const [{ Count }] = await duck(join(dir, "prod.duckdb"), "DELETE FROM _ingot.state WHERE key LIKE 'outline:%'");
    expect([Count, (await ingotOk(dir, "describe")).stdout]).toEqual(["2", first]);
    apply(dir, { "models/names.sql": ["upper", "lower"] });
    await ingotOk(dir, "describe", "-o", "production.json");
    expect((await review(dir)).json.models.at(-1)).toMatchObject({ status: "changed", may_differ: "unknown" });
    expect((await review(dir, { "models/names.sql": ["lower", "upper"] })).code).toBe(0);
  });

  test("does not grow with three years of hours that have gaps", async () => {
    const dir = await described(
      {
        "sources/ticks.yml": "name: raw.ticks\ntimeseries: {partition_column: t, granularity: hour}",
        "models/hours.sql": byPartition("SELECT t FROM smelt.sources.ticks", "t", "hour"),
      },
      "CREATE SCHEMA raw; CREATE TABLE raw.ticks AS FROM range(TIMESTAMP '2023-01-01', TIMESTAMP '2026-01-01', INTERVAL 1 HOUR) AS r(t) WHERE hour(t) <> 3",
    );
    expect(saved(dir).length).toBeLessThan(3000);
    const [{ partitions_computed: most }] = (await review(dir, { "models/hours.sql": ["t FROM", "t, 1 AS one FROM"] }))
      .json.models;
    expect([most >= 1096 * 23, most <= 1096 * 24]).toEqual([true, true]);
  });

  test("is the same under any secret, and is read where no variable is set", async () => {
    const files = {
      ...people,
      "ingot.yml": `${config}vars: {salt: "\${HASH_SECRET}"}\nconnections: {old: {type: duckdb, database: "\${OLD}"}}`,
      "sources/people.yml": `path: \${DATA}/people.csv`,
      "sources/pets.yml": `name: \${RAW}.pets`,
      "models/pets.sql": "SELECT * FROM smelt.sources.pets",
      "sources/ages.yml": "connection: old\nname: ages",
      "models/ages.sql": "SELECT * FROM smelt.sources.ages",
      "models/hashed.sql": "SELECT id, md5(name || smelt.config.var('salt')) AS hash FROM shown",
    };
    const OLD = join(tempProject(), "old.duckdb");
    await duck(OLD, "CREATE TABLE ages AS SELECT 1 AS id, 42 AS age");
    const pets = "CREATE SCHEMA raw; CREATE TABLE raw.pets (id INT)";
    const [dir, other] = [
      await described(files, pets, { RAW: "raw", DATA: "data", OLD, HASH_SECRET: "hunter2-Qx" }),
      await described(files, pets, { RAW: "raw", DATA: "./data", OLD, HASH_SECRET: "swordfish-7" }),
    ];
    expect(saved(dir)).toBe(saved(other));
    expect((await review(dir)).json).toMatchObject({ status: "ok", counts: { unchanged: 5 }, diagnostics: [] });
    expect(statuses(await review(dir, { "models/hashed.sql": ["md5", "sha1"] }))).toMatchObject({ hashed: "changed" });
    const { code, stderr } = await review(dir, { "ingot.yml": ["vars: {", `vars: {region: "\${REGION}", `] });
    expect([code, stderr]).toEqual([2, expect.stringContaining("REGION is not set")]);
  });

  test("is checked on reading, and is not written over a source or a database", async () => {
    const dir = await described(people);
    const text = saved(dir);
    const read = (content) => {
      writeFiles(dir, { "production.json": content });
      return ingot(dir, ...against);
    };
    const windows = `\ufeff${text.replaceAll("\n", "\r\n")}`;
    for (const content of [windows, Buffer.from(windows, "utf16le")]) expect((await read(content)).code).toBe(0);
    for (const [content, message] of [
      ["", "is not a description"],
      ["null", "is not a description"],
      ['{"nodes": {}}', "is not a description"],
      [text.slice(0, 300), "is cut short"],
      [text.replace('"format": 1', '"format": 2'), "has format 2"],
      [text.replace('"BIGINT"', "7"), "is damaged at sources[0].columns"],
      [text.replace('"shop"', '"bank"'), "describes the project bank"],
      [text.replace('"project": "shop",', "").replace(/people|shown|names/g, "x$&"), "describes another project"],
      [text.replace('"schema":"main"', '"schema":"old"'), "describes the schema old, and prod has main here"],
      [text.replace('"prod"', '"live"'), "which this project does not have"],
      [text.replace('"duckdb"', '"spark"'), "describes a spark target"],
    ])
      expect(await read(content)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
    await read(text);
    expect(await review(dir, { "ingot.yml": ["name: shop\n", ""] })).toMatchObject({ code: 2 });
    rmSync(join(dir, "production.json"));
    for (const args of [
      against,
      ["diff", "--against", "models"],
      [...against, "--env", "trial"],
      ["diff", "--format", "markdown", "--json"],
      ["describe", "-o", "data/people.csv"],
      ["describe", "-o", "prod.duckdb"],
    ])
      expect((await ingot(dir, ...args)).code).toBe(2);
  });

  test("is refused for dbt, whose diff is Markdown all the same", async () => {
    const dir = tempProject({ "dbt_project.yml": "name: shop", "models/one.sql": "SELECT 1 AS n" });
    expect(await ingot(dir, "describe")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("may query the warehouse"),
    });
    expect((await ingot(dir, "diff", "--format", "markdown")).stdout).toContain("| `one` | new |");
  });
});

describe("against a description", () => {
  test("a source has the columns that are described or declared, and otherwise none are guessed", async () => {
    const dir = await described(people);
    const reader = { "models/pets.sql": "SELECT * FROM smelt.sources.pets", "data/pets.csv": "id\n1\n" };
    const unknown = await review(dir, { ...reader, "sources/pets.yml": "path: data/pets.csv" }, "--format", "markdown");
    expect(unknown).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("The columns of sources.pets are not known"),
    });
    expect(unknown.stdout).toContain("2 unchanged, 1 unknown.");
    const declared = await review(dir, {
      ...reader,
      "sources/pets.yml": "path: data/pets.csv\ncolumns: [{name: id, type: INT}]",
    });
    expect(statuses(declared).pets).toBe("new");
    expect(declared.json.diagnostics).toMatchObject([{ code: "not-described", severity: "warning" }]);
    const retyped = await review(dir, {
      "sources/people.yml": "path: data/people.csv\ncolumns: [{name: id, type: DOUBLE}, {name: name}]",
    });
    expect(retyped.json.models.at(-1)).toMatchObject({
      columns: [{ name: "id", from: "BIGINT", to: "DOUBLE" }],
      may_differ: ["id"],
    });
    expect(statuses(await review(dir, { "sources/people.yml": "path: data/others.csv" })).names).toBe("unknown");
  });

  test("what only the warehouse knows is described, and SQL that asks more is unknown", async () => {
    const dir = await described(
      {
        "data/extra.txt": "a\n1\n",
        "models/base.sql": asTable("SELECT id, twice(id) AS kind FROM raw.things"),
        "models/wide.sql": asTable("PIVOT base ON kind USING count(*)"),
        "models/extra.sql": asTable("SELECT * FROM read_csv('data/extra.txt')"),
        "models/seen.sql": asTable("SELECT id FROM raw.seen"),
      },
      `CREATE SCHEMA raw; CREATE TABLE raw.things AS SELECT 1 AS id; CREATE TABLE theirs AS SELECT 1 AS id; CREATE MACRO twice(x) AS 2 * x;
       CREATE TABLE base (id INT); CREATE VIEW raw.seen AS SELECT id FROM main.base; DROP TABLE base`,
    );
    expect((await review(dir)).json).toMatchObject({ status: "ok", counts: { unchanged: 4 } });
    const edited = await review(dir, {
      "data/more.txt": "a\n1\n",
      "models/extra.sql": ["extra.txt", "more.txt"],
      "models/wide.sql": ["count(*)", "max(id)"],
      "models/theirs.sql": "SELECT 1 AS id",
      "models/far.sql": "SELECT * FROM raw.others",
    });
    expect(statuses(edited)).toMatchObject({
      extra: "unknown",
      wide: "unknown",
      far: "unknown",
      theirs: "new",
      base: "unchanged",
    });
    expect(edited.json.diagnostics.map(({ code }) => code)).toEqual(Array(3).fill("not-described"));
    expect(edited.json.models.find(({ name }) => name === "theirs").needs).toEqual(["--adopt theirs"]);
    const below = await review(dir, { "models/base.sql": asTable("SELECT id + 1 AS id, 2 AS kind FROM raw.things") });
    expect(below.json.models.find(({ name }) => name === "seen")).toMatchObject({
      recomputed: true,
      may_differ: "rows",
    });
  });

  test("the readers of a source in another place are unknown", async () => {
    const typed = "columns: [{name: id, type: BIGINT}, {name: name, type: VARCHAR}]";
    const dir = await described({ ...people, "sources/people.yml": `path: data/people.csv\n${typed}` });
    const moved = await review(dir, { "sources/people.yml": ["people.csv", "others.csv"] });
    expect([moved.code, statuses(moved).names]).toEqual([1, "unknown"]);
  });

  test("edited hooks are a change until a run has seen them, and a risk to history", async () => {
    const hooked = (hook) => `post_hook: |\n  ${hook}\n  FROM {{ this }}`;
    const dir = await described({
      "models/m.sql": frontmatter(`strategy: scd2\nunique_key: id\n${hooked("SELECT 1")}`, "SELECT 1 AS id, 2 AS n"),
      "models/t.sql": frontmatter(`materialization: table\n${hooked("SELECT 1")}`, "SELECT 1 AS id"),
    });
    const windows = readFileSync(join(dir, "models/m.sql"), "utf8").replaceAll("\n", "\r\n");
    expect((await review(dir, { "models/m.sql": windows })).code).toBe(0);
    apply(dir, { "models/m.sql": ["  SELECT 1", "  DELETE"], "models/t.sql": ["  SELECT 1", "  SELECT 2"] });
    const changed = { status: "changed", hooks_changed: true, may_differ: "unknown" };
    for (const { json } of [await review(dir), await ingot(dir, "diff", "--json")])
      expect(json.models).toMatchObject([
        { ...changed, risk: expect.stringContaining("its new hooks can change those rows") },
        { ...changed, risk: null, recomputed: false },
      ]);
    await ingotOk(dir, "run");
    await ingotOk(dir, "diff");
  });

  test("a narrower key is a risk that only the target can settle, and nothing is opened", async () => {
    const dir = await described({
      "models/m.sql": frontmatter("strategy: merge\nunique_key: [a, b]", "SELECT 1 AS a, unnest([1, 2]) AS b"),
    });
    const ci = checkout(dir);
    for (const each of [dir, ci]) apply(each, { "models/m.sql": ["[a, b]", "[a]"] });
    expect((await ingot(ci, ...against)).stdout).toContain("If stored rows share the unique_key a");
    expect(existsSync(join(ci, "prod.duckdb"))).toBe(false);
    expect((await ingot(dir, "diff")).stdout).toContain("needs --discard-history m");
  });
});

describe("the Markdown", () => {
  test("leads with what would be lost, and keeps names as text", async () => {
    const odd = "a|b `c` <img> @octocat\n# x";
    const dir = await described({
      "models/m.sql": frontmatter("strategy: merge\nunique_key: id", `SELECT 1 AS id, 2 AS "${odd}"`),
    });
    const { code, stdout } = await review(dir, { "models/m.sql": [`"${odd}"`, '"```"'] }, "--format", "markdown");
    expect(code).toBe(1);
    expect(stdout).toMatchInlineSnapshot(`
      "## Changes to \`prod\`

      1 changed, 0 new, 0 removed, 0 unchanged.

      > [!CAUTION]
      > **History or data is at stake in 1 place.**
      >
      > - \`m\`: a run refuses without \`--allow-column-removal\`. \`\`The stored table has a|b \`c\` <img> @octocat\\n# x, which the model no longer gives.\`\`

      ### Models

      | Model | Change | Columns | May differ | To compute, at most |
      | --- | --- | --- | --- | --- |
      | \`m\` | changed | \`\`\`\`+ \`\`\` INTEGER\`\`\`\`<br>\`\`- a\\|b \`c\` <img> @octocat\\n# x INTEGER\`\` | no stored value | its load, as in every run |

      <details><summary>Statements that alter the tables</summary>

      \`m\`

      \`\`\`\`sql
      BEGIN;
      ALTER TABLE main.m ADD COLUMN "\`\`\`" INTEGER;
      ALTER TABLE main.m DROP COLUMN "a|b \`c\` <img> @octocat
      # x";
      COMMIT;
      \`\`\`\`

      </details>
      "
    `);
  });

  test("fits a comment when 2,000 models change", () => {
    const name = (at) => `模型_${"x".repeat(60)}_${at}`;
    const table = (at) => ({ kind: "table", schema: "main", name: name(at) });
    const models = Array.from({ length: 2000 }, (_, at) => ({
      ...{
        name: name(at),
        kind: "model",
        status: "changed",
        needs: [{ flag: "--allow-column-removal", why: "y".repeat(9000) }],
      },
      columns: Array.from({ length: 50 }, (_, column) => ({ name: name(column), to: { kind: "DATE" } })),
      migration: { statements: ["z".repeat(20_000)], obstacles: [] },
    }));
    const removed = models.map((_, at) => ({ table: table(at), statements: [], history: "rows" }));
    const text = diffMarkdown({ models, removed, diagnostics: [] }, "prod", []);
    expect(Buffer.byteLength(text)).toBeLessThan(65_536);
    expect(text).toMatch(
      /2000 changed.*at stake in 4,?000 places.*And \d+ more.*### Models.*模型.*### Removed.*<\/details>/s,
    );
  });
});
