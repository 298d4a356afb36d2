import fc from "fast-check";
import { test } from "vitest";
import { histories, replay } from "../../support/histories/history.js";
import { editions } from "../../support/histories/project.js";
import { duckDbWarehouse } from "../../support/warehouse.js";

const seed = Number(process.env.INGOT_TEST_SEED ?? 1);
const numRuns = Number(process.env.INGOT_TEST_RUNS ?? 5);

test("after any history, a plain run leaves every table equal to its rebuild", { timeout: numRuns * 60_000 }, () => {
  const models = Object.keys(editions);
  const property = fc.asyncProperty(histories(models, 4, 7), (history) => replay(duckDbWarehouse(), models, history));
  return fc.assert(property, { seed, numRuns, endOnFailure: true });
});
