import { test } from "vitest";
import { lake, onLake } from "../../support/histories/lake.js";
import { randomHistory } from "../../support/histories/random-history.js";
import { replay } from "../../support/histories/replay.js";

test.each([1, 2, 3, 4, 5, 6])("history %i leaves every table of a lake equal to its rebuild", (seed) =>
  replay(lake, onLake(randomHistory(seed)), `To replay it: npm run test:native -- histories -t "history ${seed} "`),
);
