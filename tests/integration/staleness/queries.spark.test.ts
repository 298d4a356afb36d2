import { test } from "vitest";
import { replay } from "../../support/histories/replay.js";
import { shortQueryHistory } from "../../support/queries/short-history.js";
import { sparkWarehouse } from "../../support/spark-warehouse.js";

test("plain tables on Spark stay equal to their rebuilds through two rounds of changes", () =>
  replay(sparkWarehouse(), shortQueryHistory));
