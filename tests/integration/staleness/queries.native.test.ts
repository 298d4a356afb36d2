import { test } from "vitest";
import { lake, onLake } from "../../support/histories/lake.js";
import { replay } from "../../support/histories/replay.js";
import { queryHistory } from "../../support/queries/query-history.js";

// The second is written for dbt.
test.each([1, 2])("the queries of project %i stay equal to their rebuilds in a lake", async (seed) => {
  const advice = `To replay it: npm run test:native -- staleness/queries -t "project ${seed} "`;
  await replay(lake, onLake(await queryHistory(seed, { twins: false, asDbt: seed === 2 })), advice);
});
