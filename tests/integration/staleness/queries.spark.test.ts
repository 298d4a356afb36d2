import { expect, test } from "vitest";
import { Tally } from "../../support/histories/methods.js";
import { replay } from "../../support/histories/replay.js";
import { shortQueryHistory } from "../../support/queries/short-history.js";
import { sparkWarehouse } from "../../support/spark-warehouse.js";

test("plain tables on Spark are kept by key, and stay equal to their rebuilds", async () => {
  const tally = new Tally();
  await replay(sparkWarehouse(), shortQueryHistory, "", tally);
  expect(tally.shareByKey, String(tally)).toBe(1);
});
