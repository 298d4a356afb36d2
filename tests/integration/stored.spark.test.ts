import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, test } from "vitest";
import { dropSchemas, onSpark, sparkSeesFiles } from "../support/spark.js";
import { expectUpgrade, unpackStored } from "../support/stored.js";

// The records name these schemas.
afterAll(() => dropSchemas("stored", "stored_raw", "stored__env_trial"));

const view = `CREATE VIEW stored.stays AS
SELECT \`visits\`.\`day\`, \`visits\`.\`seconds\`
FROM \`stored\`.\`sources_visits\` AS \`visits\`
WHERE \`visits\`.\`page\` <> 'admin'`;

test.runIf(sparkSeesFiles)("what 0.1.0 built on Spark opens with nothing recomputed and no row lost", async () => {
  const dir = unpackStored();
  const catalog = readdirSync(join(dir, "spark")).flatMap((folder) => {
    const schema = folder.replace(/\.db$/, "");
    const tables = readdirSync(join(dir, "spark", folder)).map(
      (name) => `CREATE TABLE ${schema}.${name} USING delta LOCATION '${join(dir, "spark", folder, name)}'`,
    );
    return [`CREATE SCHEMA ${schema}`, ...tables];
  });
  await onSpark(...catalog, view);
  await expectUpgrade(dir, "spark");
});
