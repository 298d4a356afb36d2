import fc from "fast-check";
import { test } from "vitest";
import { histories, replay } from "../../support/histories/history.js";
import { sparkWarehouse } from "../../support/spark-warehouse.js";

test("after a short history on Spark, a plain run leaves every table equal to its rebuild", () => {
  const models = ["clean", "rolling", "totals"];
  // Each statement costs seconds, so the one history is the first that holds every kind of step.
  const [history] = fc
    .sample(histories(models, 2, 5), { seed: Number(process.env.INGOT_TEST_SEED ?? 1), numRuns: 2000 })
    .filter(([first, second = []]) => {
      const later = JSON.stringify(second);
      return first.length === 3 && ["change", "edit", "drop", "failAt"].every((kind) => later.includes(`"${kind}"`));
    });
  return replay(sparkWarehouse(), models, history);
});
