import { test } from "vitest";
import { replay } from "../../support/histories/replay.js";
import { shortHistory } from "../../support/histories/short-history.js";
import { sparkWarehouse } from "../../support/spark-warehouse.js";

test("after a short history on Spark, a plain run leaves every table equal to its rebuild", () =>
  replay(sparkWarehouse(), shortHistory));
