import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { copyExample, duck, ingot, ingotOk, tempProject } from "../../tests/support/cli.js";
import { generateFeeds } from "./generate.js";

const config = (columns: string, extra = "num_rows: 20000") =>
  `datasets:\n  - name: d\n    output: out\n    ${extra}\n    columns:\n${columns.replace(/^ */gm, "      - ")}\n`;
const one = async (sql: string) => (await duck(":memory:", sql))[0];

test("the web-analytics feed has its declared shape", async () => {
  const dir = copyExample("web_analytics");
  const { json } = await ingotOk(dir, "datagen", "--scale-factor", "0.03", "--json");
  expect(json.datasets.at(-1)).toMatchObject({ name: "events", rows: 30_600, files: 60 });
  const found = await one(`
    WITH feed AS (FROM read_parquet('${dir}/data/events/*/*.parquet', hive_partitioning = false, filename = true)),
    originals AS (FROM feed QUALIFY row_number() OVER (PARTITION BY event_id ORDER BY arrival_time) = 1)
    SELECT count(*)::INT AS events, max(event_id)::INT AS last,
      (SELECT count(*)::INT FROM (SELECT DISTINCT * EXCLUDE (arrival_time) FROM feed)) AS unlike,
      bool_and(starts_with(event_time, event_date) AND contains(filename, event_date)) AS placed,
      avg((arrival_time = event_time)::INT) AS punctual, avg((utm_campaign IS NULL)::INT) AS organic,
      avg((user_id IS NULL)::INT) AS anonymous, avg(((payload ->> 'platform') = 'ios')::INT) AS ios
    FROM originals`);
  const about = (share: number) => expect.closeTo(share, 1.7);
  expect(found).toEqual({
    ...{ events: 30_000, last: 30_000, unlike: 30_000, placed: true },
    // A draw of 100 gives 130 tuples, 25 of them anonymous.
    ...{ punctual: about(0.8), organic: about(0.65), anonymous: about(25 / 130), ios: about(0.25) },
  });
});

test("generators keep to their ranges and distributions", async () => {
  const dir = tempProject({
    "datagen.yaml": config(`{name: n, generator: {type: uuid}}
      {name: i, generator: {type: uniform_int, min: -2, max: 3}}
      {name: f, generator: {type: uniform_float, min: 1, max: 2}}
      {name: l, generator: {type: log_normal, median: 100, sigma: 1, max: 500}}
      {name: g, generator: {type: geometric, p: 0.25}}
      {name: b, generator: {type: bool, prob: 0.1}}
      {name: t, generator: {type: timestamp, start: "2026-01-01", end: "2026-01-01T00:00:03"}}
      {name: it's, generator: {type: string_pattern, template: "o'{one_of:a,b}-{uniform_int:1-3}"}}`),
  });
  await ingotOk(dir, "datagen");
  const found = await one(`
    SELECT count(DISTINCT n::UUID)::INT AS n, [min(i), max(i)] AS i, avg(f) AS f, median(l) / 100 AS l, max(l) AS cap,
      avg(g) / 4 AS g, avg(b::INT) AS b, max(t) AS t, list(DISTINCT "it's" ORDER BY "it's") AS s
    FROM '${dir}/out/data.parquet'`);
  expect(found).toEqual({
    ...{ n: 20_000, i: [-2, 2], cap: 500, t: "2026-01-01T00:00:02", s: ["o'a-1", "o'a-2", "o'b-1", "o'b-2"] },
    ...{ f: expect.closeTo(1.5, 1), l: expect.closeTo(1, 1), g: expect.closeTo(1, 1), b: expect.closeTo(0.1, 1.7) },
  });
});

const partitioned = (days: number) =>
  config(
    "{name: v, generator: {type: uuid}}",
    `num_rows: 10\n    partition: {column: day, start: 2026-01-01, days: ${days}}`,
  );

test("one seed gives the same bytes on any number of threads, and another gives others", async () => {
  const bytes = async (threads: number, seed: number) => {
    const dir = tempProject({ "datagen.yaml": partitioned(3) });
    await generateFeeds({ config: join(dir, "datagen.yaml"), threads, seed });
    return readFileSync(join(dir, "out/day=2026-01-02/data.parquet"));
  };
  expect(await bytes(1, 7)).toEqual(await bytes(4, 7));
  expect(await bytes(1, 7)).not.toEqual(await bytes(1, 8));
});

test("a second run removes its own old files and nobody else's", async () => {
  const dir = tempProject({ "datagen.yaml": partitioned(13), "short.yaml": partitioned(1), "out/notes.txt": "mine" });
  await ingotOk(dir, "datagen");
  await ingotOk(dir, "datagen", "--config", "short.yaml");
  expect(readdirSync(join(dir, "out")).sort()).toEqual([".datagen-files", "day=2026-01-01", "notes.txt"]);

  const taken = tempProject({ "datagen.yaml": partitioned(1), "out/day=2026-01-01/data.parquet": "mine" });
  expect((await ingot(taken, "datagen")).code).toBe(1);
  expect(readFileSync(join(taken, "out/day=2026-01-01/data.parquet"), "utf8")).toBe("mine");
});

test.each([
  ["{type: uniform_it, min: 1, max: 2}", "uniform_int"],
  ["{type: uniform_int, min: 2, max: 2}", "range is empty"],
  ["{type: foreign_key, dataset: users}", 'no earlier dataset named "users"'],
  ["{type: bool, prob: 0.5, bias: 1}", "bias is not a known key"],
])("%s is refused at its line", async (generator, words) => {
  const dir = tempProject({ "datagen.yaml": config(`{name: v, generator: ${generator}}`) });
  const { code, stderr } = await ingot(dir, "datagen");
  expect(stderr).toContain("datagen.yaml:6:");
  expect(stderr).toContain(words);
  expect([code, existsSync(join(dir, "out"))]).toEqual([2, false]);
});
