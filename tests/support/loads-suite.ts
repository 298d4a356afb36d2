/** The write strategies, as every backend must carry them out. Each expected table is worked out by hand. */
import { beforeAll, describe, expect, test } from "vitest";
import { ingot, ingotOk, tempProject, writeFiles } from "./cli.js";
import { dbtProject } from "./dbt.js";

const values = (columns: string, rows: string): string => `select * from (values ${rows}) as t(${columns})`;
const incremental = (settings: string): string => `{{ config(materialized='incremental', ${settings}) }}`;

interface Case {
  readonly settings: string;
  /** The query of each run. */
  readonly runs: readonly string[];
  readonly rows: readonly string[];
  /** What the last run fails with. */
  readonly error?: string;
}

const first = values("id, part, v", "(1, 'a', 10), (2, 'a', 20), (null, 'b', 30), (4, null, 40)");
const second = values("v, part, id", "(11, 'a', 1), (5, null, null), (50, 'c', 5)");
const untouched = ["1 a 10", "2 a 20", "4 null 40", "null b 30"];
const merge = "incremental_strategy='merge', unique_key='id'";
const reshaped = values("id, v, extra", "(1, 1.5, 'x')");

const cases: Record<string, Case> = {
  append: {
    settings: "incremental_strategy='append'",
    runs: [first, second],
    rows: [...untouched, "1 a 11", "5 c 50", "null null 5"],
  },
  delete_insert: {
    settings: "unique_key='part'",
    runs: [first, second, second],
    rows: ["1 a 11", "5 c 50", "null b 30", "null null 5"],
  },
  delete_by_expression: {
    settings: "unique_key='id % 3', incremental_predicates=['DBT_INCREMENTAL_TARGET.v < 40']",
    runs: [first, second],
    rows: ["1 a 11", "4 null 40", "5 c 50", "null null 5"],
  },
  overwrite_partitions: {
    settings: "incremental_strategy='insert_overwrite', partition_by=['part']",
    runs: [first, second],
    rows: ["1 a 11", "5 c 50", "null b 30", "null null 5"],
  },
  overwrite_all: {
    settings: "incremental_strategy='insert_overwrite'",
    runs: [first, "select id, part, v + 1 as v from {{ this }} where part = 'a'"],
    rows: ["1 a 11", "2 a 21"],
  },
  merge_rows: {
    settings: merge,
    runs: [first, second, second],
    rows: ["1 a 11", "2 a 20", "4 null 40", "5 c 50", "null null 5"],
  },
  merge_expressions: {
    settings: `${merge}, merge_exclude_columns=['part'], merge_update_set_expressions={'v': 'greatest(DBT_INTERNAL_DEST.v, DBT_INTERNAL_SOURCE.v)'}`,
    runs: [first, second],
    rows: ["1 a 11", "2 a 20", "4 null 40", "5 c 50", "null b 30"],
  },
  merge_predicates: {
    settings: `${merge}, merge_update_columns=['v'], incremental_predicates=['DBT_INTERNAL_DEST.v > 10']`,
    runs: [first, second],
    rows: ["1 a 10", "1 a 11", "2 a 20", "4 null 40", "5 c 50", "null b 5"],
  },
  merge_duplicates: {
    settings: `${merge}, on_schema_change='append_new_columns'`,
    runs: [first, values("id, part, v, extra", "(7, 'a', 1, 1), (7, 'a', 2, 1), (null, 'a', 3, 1), (null, 'a', 4, 1)")],
    rows: untouched,
    error: "id = 7 (2 rows); id = NULL (2 rows)",
  },
  failing_rows: {
    settings: "unique_key='part'",
    runs: [first, values("id, part, v", "(1, 'a', 'no number')")],
    rows: untouched,
    error: "no number",
  },
  new_column_ignored: {
    settings: "unique_key='id'",
    runs: [first, values("id, part, v, extra", "(1, 'z', 1, 1)")],
    rows: ["1 z 1", ...untouched.slice(1)],
  },
  new_column_refused: {
    settings: "on_schema_change='fail'",
    runs: [first, reshaped],
    rows: untouched,
    error: "it adds extra; it lacks part; it changes v from INTEGER to DECIMAL(2,1)",
  },
  new_column_appended: {
    settings: "unique_key='id', on_schema_change='append_new_columns'",
    runs: [first, reshaped],
    rows: ["1 null 2 x", ...untouched.slice(1).map((row) => `${row} null`)],
  },
  columns_synced: {
    settings: "unique_key='id', on_schema_change='sync_all_columns'",
    runs: [first, values("id, v, extra", "(1, 1.5::double, 'x')")],
    rows: ["1 1.5 x", "2 20.0 null", "4 40.0 null", "null 30.0 null"],
  },
};

/** `target` gives the YAML of a target for ingot.yml, with tables of its own each time. `only` picks among the cases. */
export function loadsSuite(title: string, target: () => string, only = /./): void {
  const chosen = Object.entries(cases).filter(([name]) => only.test(name));
  const project = (files: Record<string, string>): string =>
    dbtProject({ ...files, "ingot.yml": `targets:\n  t: ${target()}` });
  const rowsOf = async (dir: string, table: string, columns = "*"): Promise<string[]> => {
    const sql = `select columns(*)::varchar from (select ${columns} from ${table})`;
    const { json } = await ingotOk(dir, "query", "-t", "t", "--format", "json", sql);
    return json.map((row: object) => Object.values(row).map(String).join(" ")).sort();
  };

  describe(`incremental strategies on ${title}`, () => {
    let dir = "";
    const errors = new Map<string, string>();
    beforeAll(async () => {
      dir = project({});
      for (const round of [0, 1, 2]) {
        const due = chosen.filter(([, { runs }]) => runs[round]);
        for (const [name, { settings, runs }] of due)
          writeFiles(dir, { [`models/${name}.sql`]: incremental(settings) + runs[round] });
        const { json } = await ingot(dir, "run", "-t", "t", "--json", "-s", ...due.map(([name]) => name));
        for (const { model, message } of json.diagnostics) errors.set(model, message);
      }
    }, 900_000);

    test.each(chosen)("%s", async (name, { rows, error }) => {
      expect(errors.get(name)).toEqual(error && expect.stringContaining(error));
      expect(await rowsOf(dir, name)).toEqual(rows.toSorted());
    });
  });

  test(`microbatch on ${title} rewrites whole batches and no others`, async () => {
    const events = (rows: string) => ({
      "models/events.sql": `{{ config(event_time='t') }} select t::timestamp as t, n from (values ${rows}) as _(t, n)`,
    });
    const dir = project({
      ...events("('2026-03-01 10:00:00', 1), ('2026-03-02 00:00:00', 2), ('2026-03-03 23:59:59', 4)"),
      "models/days.sql": `${incremental("incremental_strategy='microbatch', event_time='day', begin='2026-03-01', batch_size='day'")}
        select t::date as day, sum(n) as n from {{ ref('events') }} group by 1`,
    });
    await ingotOk(dir, "run", "-t", "t", "--event-time-start", "2026-03-01", "--event-time-end", "2026-03-04");
    writeFiles(dir, events("('2026-03-01 10:00:00', 100), ('2026-03-03 01:00:00', 8)"));
    await ingotOk(
      dir,
      "run",
      "-t",
      "t",
      "--event-time-start",
      "2026-03-02 12:00",
      "--event-time-end",
      "2026-03-03 00:01",
    );
    expect(await rowsOf(dir, "days")).toEqual(["2026-03-01 1", "2026-03-03 8"]);
  });

  test(`a Bruin interval on ${title} is replaced with both its ends`, async () => {
    const asset = (rows: string) => ({
      "assets/days.sql": `/* @bruin
materialization: {type: table, strategy: time_interval, incremental_key: day, time_granularity: date}
hooks: {post: [{query: 'DELETE FROM "days" WHERE n = 0'}]}
@bruin */
SELECT DATE '2026-03-01' + offs AS day, n FROM (VALUES ${rows}) AS _(offs, n) WHERE CURRENT_TIMESTAMP() IS NOT NULL`,
    });
    const dir = tempProject({
      "pipeline.yml": "name: p",
      "ingot.yml": `targets:\n  t: ${target()}`,
      ...asset("(0, 1), (1, 2), (2, 3), (3, 4)"),
    });
    await ingotOk(dir, "run", "-t", "t");
    writeFiles(dir, asset("(1, 20), (2, 0)"));
    await ingotOk(dir, "run", "-t", "t", "--start-date", "2026-03-02", "--end-date", "2026-03-03");
    expect(await rowsOf(dir, "days")).toEqual(["2026-03-01 1", "2026-03-02 20", "2026-03-04 4"]);
  });

  test(`snapshots on ${title} keep versions, and leave closed ones alone`, async () => {
    const snapshots = (rows: string) => {
      const block = (
        name: string,
        settings: string,
      ): string => `{% snapshot ${name} %}{{ config(unique_key='id', ${settings}) }}
        select id, v, t::date as t from (values ${rows}) as _(id, v, t) {% endsnapshot %}`;
      return {
        "snapshots/all.sql":
          block("by_time", "strategy='timestamp', updated_at='t'") +
          block("by_value", "strategy='check', check_cols=['v'], hard_deletes='new_record'"),
      };
    };
    const dir = project({});
    for (const rows of [
      "(1, 'a', '2026-01-01'), (2, null, '2026-01-01'), (null, 'n', '2026-01-01')",
      "(1, null, '2026-01-02'), (null, 'n', '2026-01-01')",
      "(1, null, '2026-01-03'), (2, null, '2026-01-01'), (null, 'n', '2026-01-01')",
    ]) {
      writeFiles(dir, snapshots(rows));
      await ingotOk(dir, "snapshot", "-t", "t");
    }
    expect(await rowsOf(dir, "by_time", "id, v, dbt_valid_from, dbt_valid_to")).toEqual([
      "1 a 2026-01-01 2026-01-02",
      "1 null 2026-01-02 2026-01-03",
      "1 null 2026-01-03 null",
      "2 null 2026-01-01 null",
      "null n 2026-01-01 null",
    ]);
    const run = (time: string): string =>
      `(select count(distinct dbt_valid_from) from by_value as _ where _.dbt_valid_from <= by_value.${time})`;
    expect(
      await rowsOf(
        dir,
        "by_value",
        `id, v, dbt_is_deleted, ${run("dbt_valid_from")} as a, ${run("dbt_valid_to")} as b`,
      ),
    ).toEqual([
      "1 a False 1 2",
      "1 null False 2 0",
      "2 null False 1 2",
      "2 null False 3 0",
      "2 null True 2 3",
      "null n False 1 0",
    ]);
  });
}
