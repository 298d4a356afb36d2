import { expect, test } from "vitest";
import { ingot, ingotOk, tempProject } from "../../support/cli.js";
import { hoursAgo, limits } from "../../support/freshness-suite.js";
import { newDatabase } from "../../support/postgres.js";
import { newPrefix, putObject } from "../../support/s3.js";

test.each(["dev", "lake"])(
  "%s measures sources in S3, PostgreSQL and Delta, past one that is missing",
  async (target) => {
    const prefix = newPrefix();
    await putObject(`${prefix}/a.csv`, `seen\n${hoursAgo(100)}\n`);
    const { url } = await newDatabase("CREATE TABLE orders AS SELECT now() AS seen UNION ALL SELECT 'infinity'");
    const loader = tempProject({
      "ingot.yml": "default_materialization: table\ntargets:\n  dev: {type: delta, path: landed}",
      "models/clicks.sql": `SELECT TIMESTAMP '${hoursAgo(7)}' AS seen`,
    });
    await ingotOk(loader, "run");
    const dir = tempProject({
      "ingot.yml": `targets:
  dev: {type: duckdb, database: dev.duckdb}
  lake: {type: delta, path: lake}
connections:
  shop: {type: postgres, url: "${url}"}`,
      "models/bucket.yml": `path: ${prefix}/*.csv\n${limits("seen")}`,
      "models/delta.yml": `path: ${loader}/landed/main/clicks\n${limits("seen")}`,
      "models/missing.yml": `connection: shop\nname: nothing\n${limits("seen")}`,
      "models/postgres.yml": `connection: shop\nname: orders\n${limits("seen")}`,
    });
    const { json } = await ingot(dir, "freshness", "--target", target, "--json");
    expect(json.sources).toMatchObject([
      { name: "bucket", status: "failed" },
      { name: "delta", status: "warned" },
      { name: "missing", status: "error" },
      { name: "postgres", status: "passed" },
    ]);
  },
);
