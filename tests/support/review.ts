/** Holds `diff --against` to `diff` on the target, and both to what `run` then does. */
import { cpSync, readdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { expect } from "vitest";
import { duck, editFile, ingotWith, tempProject, writeFiles } from "./cli.js";

export const frontmatter = (settings: string, sql: string): string => `---\n${settings}\n---\n${sql}`;
const clock = (column = "day", grain = "day"): string =>
  `timeseries: {partition_column: ${column}, granularity: ${grain}}`;
export const byPartition = (sql: string, column?: string, grain?: string): string =>
  frontmatter(`materialization: table\nrefresh: incremental\ngrain: partition\n${clock(column, grain)}`, sql);
export const asTable = (sql: string): string => frontmatter("materialization: table", sql);
const byKey = (sql: string): string => frontmatter("materialization: table\nrefresh: incremental\ngrain: key", sql);
const loaded = (strategy: string, sql: string): string => frontmatter(`strategy: ${strategy}\nunique_key: id`, sql);

const OUT_OF_THE_REPOSITORY = /^(data|lake|\.ingot|.*\.duckdb.*)$/;

/** What CI has: the repository in another folder. */
export function checkout(dir: string): string {
  const copy = tempProject();
  cpSync(dir, copy, { recursive: true, filter: (path) => !OUT_OF_THE_REPOSITORY.test(basename(path)) });
  return copy;
}

export async function writeEvents(dir: string, from: number): Promise<void> {
  writeFiles(dir, { "data/.keep": "" });
  await duck(
    ":memory:",
    `COPY (SELECT i::INTEGER AS id, DATE '2026-03-01' + (i // 4)::INTEGER AS day,
       (i % 3)::INTEGER AS user_id, i::INTEGER AS amount FROM range(${4 * from}, 40) AS t(i)) TO '${dir}/data/events.parquet';
     COPY (SELECT id, day::TIMESTAMPTZ AS t FROM '${dir}/data/events.parquet') TO '${dir}/data/stamps.parquet';
     COPY (SELECT i AS id, DATE '2026-03-01' + i::INTEGER AS day FROM range(5) AS t(i)) TO '${dir}/data/logins.parquet';
     COPY (SELECT i::INTEGER AS id, 'user ' || i AS name, ['no', 'se'][1 + i % 2] AS country FROM range(3) AS t(i)) TO '${dir}/data/users.parquet'`,
  );
}

export const shop = (target: string): Record<string, string> => ({
  "ingot.yml": `name: shop\nvars: {least: 0}\ntargets:\n  prod: ${target}\n`,
  "sources/events.yml": `path: data/events.parquet\nretention: 7 days\n${clock()}`,
  "sources/users.yml": "path: data/users.parquet",
  "seeds/rates.csv": "country,rate\nno,2\nse,3\n",
  "functions/gross.sql": "smelt.define gross(x) AS (x * 2)",
  "models/clean.sql": "SELECT id, name, upper(country) AS country FROM smelt.sources.users",
  "models/people.sql": asTable(
    "SELECT c.id, c.name, smelt.functions.gross(r.rate) AS rate FROM clean c JOIN smelt.seeds.rates r ON upper(r.country) = c.country",
  ),
  "models/names.sql": asTable("SELECT id, length(name) AS letters FROM people"),
  "models/prices.sql": "SELECT id, rate + 1 AS price FROM people",
  "models/orders.sql": byPartition(
    "SELECT day, id, amount, user_id FROM smelt.sources.events WHERE amount >= smelt.config.var('least')::INTEGER",
  ),
  "models/daily.sql": byPartition("SELECT day, count(*) AS n, max(amount) AS most FROM orders GROUP BY day"),
  "models/recent.sql": frontmatter(`materialization: table\n${clock()}`, "SELECT day, id FROM orders WHERE id > 3"),
  "models/counts.sql": byPartition("SELECT day, count(*) AS n FROM recent GROUP BY day"),
  "models/spend.sql": byKey(
    "SELECT user_id, count(*) AS n, max(amount) AS most FROM smelt.sources.events GROUP BY user_id",
  ),
  "sources/logins.yml": `path: data/logins.parquet\n${clock()}`,
  "models/joins.sql": byPartition("SELECT day, id FROM smelt.sources.logins"),
  "models/hours.sql": frontmatter(
    `materialization: table\n${clock("at")}`,
    'SELECT day::TIMESTAMPTZ AS "at" FROM smelt.sources.logins',
  ),
  "sources/stamps.yml":
    "path: data/stamps.parquet\nretention: 7 days\ntimeseries: {partition_column: t, granularity: day, time_zone: Asia/Tokyo}",
  "models/local.sql": byPartition(
    "SELECT (t AT TIME ZONE 'Asia/Tokyo')::DATE AS day, count(*) AS n FROM smelt.sources.stamps GROUP BY 1",
  ),
  "models/top.sql": asTable("SELECT max(most) AS most FROM spend"),
  "models/latest.sql": loaded("merge", "SELECT id, name, country FROM smelt.sources.users"),
  "models/versions.sql": loaded("scd2", "SELECT id, country FROM latest"),
});

export interface Edit {
  /** By path: a new text, a replacement in the old one, or null to remove the file. */
  readonly files: Record<string, string | readonly [from: string, to: string] | null>;
  /** By model: what both diffs must say. Those that are new or changed must all be here. */
  readonly says: Record<string, object>;
  readonly removed?: readonly object[];
  /** The description cannot tell which partitions a table that is built whole would change. */
  readonly isUpperBound?: boolean;
}

export function apply(dir: string, files: Edit["files"]): void {
  for (const [path, change] of Object.entries(files)) {
    if (change === null) rmSync(join(dir, path));
    else if (typeof change === "string") writeFiles(dir, { [path]: change });
    else
      editFile(dir, path, (text) => {
        expect(text).toContain(change[0]);
        return text.replace(...change);
      });
  }
}

const byName = (models) => Object.fromEntries(models.map((model) => [model.name, model]));
const isEdited = ({ status }) => status === "new" || status === "changed";

/** `dir` has production.json. `env` is what only the target's machine has. `unsaid` are keys in which the two may differ. */
export async function checkEdit(
  dir: string,
  edit: Edit,
  env: Record<string, string>,
  unsaid: readonly string[] = [],
): Promise<void> {
  const ingot = (...args) => ingotWith({ env }, dir, ...args, "--json");
  apply(dir, edit.files);
  const ci = checkout(dir);
  const before = readdirSync(ci);
  const [live, saved] = [
    await ingot("diff"),
    await ingotWith({}, ci, "diff", "--against", "production.json", "--json"),
  ];
  expect(readdirSync(ci).filter((name) => name !== ".ingot")).toEqual(before);
  expect(saved.json.diagnostics.filter(({ severity }) => severity === "error")).toEqual([]);

  const loose = [...unsaid, "risk", ...(edit.isUpperBound ? ["partitions_computed", "written", "reasons"] : [])];
  const comparable = ({ code, json: { models, removed, counts } }) =>
    JSON.parse(
      JSON.stringify({ code, models, removed, counts }, (key, value) => (loose.includes(key) ? undefined : value)),
    );
  expect(comparable(saved)).toEqual(comparable(live));
  const { models, removed } = saved.json;
  const said = byName(models);
  expect(said).toMatchObject(edit.says);
  expect(models.filter(isEdited).filter(({ name }) => !(name in edit.says))).toEqual([]);
  expect(removed).toMatchObject(edit.removed ?? []);
  expect(saved.code).toBe(models.some(({ status }) => status !== "unchanged") || removed.length > 0 ? 1 : 0);

  // A run needs each flag. All that a refused run does is what the next would do anyway.
  const flags = [...new Set<string>(models.flatMap(({ needs }) => needs))];
  const args = (some) => some.flatMap((flag) => flag.split(" "));
  for (const flag of flags)
    expect((await ingot("run", "--dry-run", ...args(flags.filter((each) => each !== flag)))).code).toBe(1);
  const ran = await ingot("run", ...args(flags));
  expect(ran.json.diagnostics.filter(({ severity }) => severity === "error")).toEqual([]);
  for (const { name, status, method, partitions_computed: computed } of ran.json.models) {
    const { recomputed = false, partitions_computed: most = 0, status: foreseen } = said[name] ?? {};
    if (isEdited({ status: foreseen }))
      expect({ name, status, computed }).toEqual({
        name,
        status: "ran",
        computed: edit.isUpperBound ? computed : most,
      });
    // A load is never fresh, and a seed is also loaded when only its storage has changed.
    if (status === "ran" && method !== "load" && !name.startsWith("seeds.") && foreseen !== "renamed")
      expect({ name, recomputed, isWithin: computed <= most }).toEqual({ name, recomputed: true, isWithin: true });
  }
  expect((await ingot("diff")).json.counts).toMatchObject({ changed: 0, new: 0 });
}

const changed = (more = {}) => ({ status: "changed", needs: [], ...more });
const discards = (name) => changed({ needs: [`--discard-history ${name}`] });
const below = (may_differ) => ({ status: "unchanged", may_differ });
const untouched = { status: "unchanged", recomputed: false, may_differ: null };

const renamed = (name) => shop("")[`models/${name}.sql`].replace("---\n", `---\nrenamed_from: ${name}\n`);
const readingSales = Object.fromEntries(
  ["daily", "recent"].map((name) => [`models/${name}.sql`, ["FROM orders", "FROM shop.sales"]]),
);

/** The first two days have expired from the source, so `orders` and `spend` hold history. */
export const edits: Record<string, Edit> = {
  "a comment": {
    files: { "models/orders.sql": ["SELECT", "-- why\nSELECT  "], "models/clean.sql": ["FROM", "/* x */ FROM"] },
    says: { orders: untouched },
  },
  "an added column": {
    files: { "models/orders.sql": ["user_id FROM", "user_id, amount > 9 AS big FROM"] },
    says: {
      orders: changed({
        columns: [{ name: "big", from: null, to: "BOOLEAN" }],
        may_differ: [],
        partitions_computed: 8,
        kept: [["2026-03-01", "2026-03-03"]],
      }),
      daily: below([]),
      spend: untouched,
    },
    isUpperBound: true,
  },
  "a removed column": {
    files: { "models/daily.sql": [", max(amount) AS most", ""] },
    says: { daily: changed({ needs: ["--allow-column-removal"], partitions_computed: 10 }) },
  },
  "a wider type": {
    files: { "models/daily.sql": ["max(amount)", "max(amount)::BIGINT"] },
    says: { daily: changed({ may_differ: ["most"], rebuild_because: [] }) },
  },
  "another type": {
    files: { "models/daily.sql": ["max(amount)", "max(amount)::VARCHAR"] },
    says: { daily: changed({ rebuild_because: ["most changes from INTEGER to VARCHAR"] }) },
  },
  "another type over kept partitions": {
    files: { "models/orders.sql": ["amount, user_id", "amount, user_id::VARCHAR AS user_id"] },
    says: { orders: discards("orders"), daily: below("rows") },
    isUpperBound: true,
  },
  "a filter": {
    files: { "models/daily.sql": ["GROUP", "WHERE id > 2 GROUP"] },
    says: { daily: changed({ may_differ: "rows" }), orders: untouched },
  },
  "a filter that goes from a whole table with a clock": {
    files: { "models/recent.sql": ["SELECT day, id FROM orders WHERE id > 3", "SELECT * FROM orders"] },
    says: { recent: changed(), counts: { ...below("rows"), recomputed: true } },
    isUpperBound: true,
  },
  "a grain below kept partitions": {
    files: { "models/counts.sql": ["granularity: day", "granularity: month"] },
    says: { counts: discards("counts") },
  },
  "a grain": {
    files: { "models/joins.sql": ["granularity: day", "granularity: month"] },
    says: { joins: changed({ partitions_computed: 1, may_differ: [] }) },
  },
  "a grain over kept partitions": {
    files: { "models/orders.sql": ["granularity: day", "granularity: week"] },
    says: { orders: discards("orders"), daily: changed(), recent: changed() },
    isUpperBound: true,
  },
  "a clock": {
    files: { "models/joins.sql": byPartition("SELECT day AS date, id FROM smelt.sources.logins", "date") },
    says: {
      joins: changed({ needs: ["--allow-column-removal"], rebuild_because: ["the stored table has no usable date"] }),
    },
  },
  "partitions to a plain table": {
    files: { "models/joins.sql": ["refresh: incremental\ngrain: partition\n", ""] },
    says: { joins: changed({ may_differ: [] }) },
  },
  "a plain table to partitions": {
    files: { "models/recent.sql": ["table\n", "table\nrefresh: incremental\ngrain: partition\n"] },
    says: { recent: changed() },
  },
  "a view to a table": {
    files: { "models/prices.sql": asTable("SELECT id, rate + 1 AS price FROM people") },
    says: { prices: changed({ may_differ: [] }) },
  },
  "a table to a view": { files: { "models/names.sql": ["table", "view"] }, says: { names: changed() } },
  "a view below a table": {
    files: { "models/clean.sql": ["id, name,", "id, trim(name) AS name,"] },
    says: {
      clean: changed({ may_differ: ["name"] }),
      people: changed({ may_differ: ["name"] }),
      names: below(["letters"]),
      prices: below([]),
    },
  },
  "a function, in a column that one reader does not read": {
    files: { "functions/gross.sql": ["x * 2", "x * 3"] },
    says: { people: changed({ may_differ: ["rate"] }), names: below([]), prices: below(["price"]), clean: untouched },
  },
  "a seed": {
    files: { "seeds/rates.csv": ["se,3", "se,4"] },
    says: { "seeds.rates": changed({ kind: "seed" }), people: { ...below("rows"), recomputed: true } },
  },
  "a variable": {
    files: { "ingot.yml": ["least: 0", "least: 20"] },
    says: { orders: changed({ may_differ: "rows" }), daily: { partitions_computed: 8 } },
    isUpperBound: true,
  },
  "a new model": {
    files: {
      "models/weekly.sql": byPartition(
        "SELECT date_trunc('week', day)::DATE AS week, sum(n)::BIGINT AS n FROM daily GROUP BY 1",
        "week",
        "week",
      ),
    },
    says: { weekly: { status: "new", partitions_computed: 3 } },
  },
  "removed models": {
    files: { "models/top.sql": null, "models/spend.sql": null, "models/versions.sql": null },
    says: {},
    removed: [
      { history: expect.stringContaining("[2026-03-01, 2026-03-03), whose source rows have expired") },
      { history: null },
      { history: expect.stringContaining("what earlier runs have gathered") },
    ],
  },
  "an aggregate over kept partials": {
    files: { "models/spend.sql": ["max(amount)", "min(amount)"] },
    says: { spend: discards("spend"), top: { recomputed: true } },
  },
  "a filter over kept partials": {
    files: { "models/spend.sql": ["GROUP", "WHERE id > 0 GROUP"] },
    says: { spend: changed({ partitions_computed: 8 }), top: { recomputed: true } },
  },
  "a column of a merge": {
    files: { "models/latest.sql": ["id, name,", "id,"] },
    says: { latest: changed({ needs: ["--allow-column-removal"] }) },
  },
  "a type of a merge and of the scd2 below it": {
    files: { "models/latest.sql": ["name, country", "length(country) AS country"] },
    says: { latest: discards("latest"), versions: discards("versions") },
  },
  "a renamed table with kept partitions": {
    files: { "models/orders.sql": null, "models/shop/sales.sql": renamed("orders"), ...readingSales },
    says: {
      "shop.sales": {
        status: "renamed",
        renamed_from: { name: "orders", table: expect.stringMatching(/\.orders$/) },
        recomputed: false,
      },
      daily: { status: "unchanged", recomputed: false, may_differ: [] },
    },
  },
  "a rename with an edit": {
    files: {
      "models/orders.sql": null,
      "models/shop/sales.sql": renamed("orders").replace("id, amount,", "id, amount + 1 AS amount,"),
      ...readingSales,
    },
    says: {
      "shop.sales": changed({ renamed_from: { name: "orders" }, may_differ: ["amount"], partitions_computed: 8 }),
      daily: below(["most"]),
    },
    isUpperBound: true,
  },
  "a new schema for partials, a merge and a view": {
    files: {
      "models/spend.sql": ["---\n", "---\nschema: marts\n"],
      "models/latest.sql": ["---\n", "---\nalias: newest\n"],
      "models/prices.sql": ["SELECT", "---\nschema: marts\n---\nSELECT"],
    },
    says: {
      spend: { status: "renamed" },
      latest: { status: "renamed" },
      prices: { status: "renamed" },
      top: { recomputed: false },
    },
  },
  "a rename of an scd2 with another type": {
    files: {
      "models/versions.sql": null,
      "models/past.sql": renamed("versions").replace("id, country", "id, 1 AS country"),
    },
    says: { past: { ...discards("past"), renamed_from: { name: "versions" } } },
  },
  "a rename that is not declared": {
    files: { "models/versions.sql": null, "models/past.sql": shop("")["models/versions.sql"] },
    says: { past: { status: "new", needs: ["--discard-history past"] } },
    removed: [{ history: expect.any(String) }],
  },
  "a table to an ephemeral model": {
    files: { "models/names.sql": ["table", "ephemeral"] },
    says: { names: changed() },
  },
  "a time zone": {
    files: { "models/hours.sql": ["granularity: day", "granularity: day, time_zone: Asia/Tokyo"] },
    says: { hours: changed() },
    isUpperBound: true,
  },
  "a filter over kept local days": {
    files: { "models/local.sql": ["GROUP", "WHERE id > 0 GROUP"] },
    says: { local: changed({ partitions_computed: 8 }) },
  },
  "a merge to a table": {
    files: { "models/latest.sql": ["strategy: merge\nunique_key: id", "materialization: table"] },
    says: { latest: discards("latest") },
  },
  "an scd2 to a merge": {
    files: { "models/versions.sql": ["scd2", "merge"] },
    says: { versions: discards("versions") },
  },
  "a table to an scd2": {
    files: { "models/names.sql": loaded("scd2", "SELECT id, name FROM people") },
    says: { names: changed() },
  },
};

/** Built, with two days expired since, and described. Gives a function that puts it back as it is now. */
export async function production(target: string, env: Record<string, string>): Promise<() => string> {
  const [dir, backup] = [tempProject(shop(target)), tempProject()];
  for (const from of [0, 2]) {
    await writeEvents(dir, from);
    expect((await ingotWith({ env }, dir, "run")).stderr).not.toContain("error");
  }
  expect((await ingotWith({ env }, dir, "describe", "--output", "production.json")).code).toBe(0);
  cpSync(dir, backup, { recursive: true });
  return () => {
    for (const name of readdirSync(dir)) if (name !== "data") rmSync(join(dir, name), { recursive: true });
    cpSync(backup, dir, { recursive: true, force: false });
    return dir;
  };
}
