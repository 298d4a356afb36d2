/** Projects of random queries: two, or as many as `scripts/histories.mjs --queries` asks for. Every other one is written for dbt. */
import { expect, test } from "vitest";
import { Tally } from "../../support/histories/methods.js";
import { replay } from "../../support/histories/replay.js";
import { quickWarehouse } from "../../support/histories/suite.js";
import { queryHistory } from "../../support/queries/query-history.js";

const USUAL_RUNS = 2;
const first = Number(process.env.INGOT_HISTORY_SEED ?? 1);
const runs = Number(process.env.INGOT_HISTORY_RUNS ?? USUAL_RUNS);
const tally = new Tally();

for (let seed = first; seed < first + runs; seed++) {
  const advice = `Seed ${seed}. To replay it: npm run test:queries -- --seed ${seed} --runs 1 --keep`;
  const asDbt = seed % 2 === 0;
  test(`the queries of ${asDbt ? "dbt " : ""}project ${seed} stay equal to their rebuilds`, async () =>
    replay(quickWarehouse(), await queryHistory(seed, { asDbt }), advice, tally));
}

// Rebuilding everything would pass the tests above. One project is too few to judge by.
test.skipIf(runs < USUAL_RUNS)("at least a third of the refreshes go by keys or partials", () => {
  if (runs > USUAL_RUNS) process.stdout.write(`Refreshes in ${runs} projects: ${tally}\n`);
  expect(tally.shareByKey, String(tally)).toBeGreaterThanOrEqual(1 / 3);
});
