import { randomBytes } from "node:crypto";
import { afterAll, describe, expect, test } from "vitest";
import { byDay, cutShortSuite, model, namesSuite, type Place, project } from "../support/names-suite.js";
import { dropSchemas, onSpark, sparkTarget } from "../support/spark.js";

const { transport, host, port } = sparkTarget("names");
const prefixes: string[] = [];
const onCluster: Place = {
  target: (schema) => `{type: spark, transport: ${transport}, host: ${host}, port: ${port}, schema: ${schema}}`,
  prefix() {
    const prefix = `names_${randomBytes(4).toString("hex")}`;
    prefixes.push(prefix);
    return prefix;
  },
};

afterAll(() => dropSchemas(...prefixes.flatMap((prefix) => [prefix, `${prefix}_marts`, `${prefix}_other`])));

describe("names", { concurrent: true }, () => {
  namesSuite(onCluster);
  cutShortSuite(onCluster, [8, 18]);

  test("hooks run once around the chunks of a model", async () => {
    const hooks = `pre_hook: CREATE TABLE @.log (n BIGINT) USING delta
post_hook: INSERT INTO @.log SELECT count(*) FROM {{ this }}`;
    const p = await project(onCluster, {
      "models/m.sql": model(`${byDay}\n${hooks}`, "FROM sources.events WHERE id = 1"),
    });
    await p.ok("run", "--batch-size", "15");
    expect(await p.statuses()).toEqual({ m: "fresh" });
    expect((await onSpark(`SELECT n FROM ${p.s}.log`)).map(String)).toEqual(["2"]);
    p.edit("models/m.sql", "---\n", "---\nalias: blå\n");
    await p.refused(/Spark takes only/, "run");
  });
});
