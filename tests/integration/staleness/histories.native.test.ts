import { test } from "vitest";
import { ingotOk } from "../../support/cli.js";
import type { History, Step } from "../../support/histories/history.js";
import { randomHistory } from "../../support/histories/random-history.js";
import { replay } from "../../support/histories/replay.js";
import { quickWarehouse } from "../../support/histories/suite.js";
import type { Warehouse } from "../../support/warehouse.js";

const lake: Warehouse = {
  ...quickWarehouse(),
  target: "{type: delta, path: lake, settings: {threads: 1}}",
  execute: async (dir, query) => (await ingotOk(dir, "query", "--format", "json", query)).json.map(Object.values),
};

/** No other program writes to the lake or runs SQL on it, so its sources are files. */
function onLake({ sources, models, steps }: History): History {
  const possible = (step: Step): Step | Step[] =>
    step.kind === "printed-run"
      ? { kind: "run", flags: [] }
      : ["tamper", "checked-build"].includes(step.kind)
        ? []
        : step;
  return { models, sources: sources.map((source) => ({ ...source, inFiles: true })), steps: steps.flatMap(possible) };
}

test.each([1, 2, 3, 4, 5, 6])("history %i leaves every table of a lake equal to its rebuild", (seed) =>
  replay(lake, onLake(randomHistory(seed)), `To replay it: npm run test:native -- histories -t "history ${seed} "`),
);
