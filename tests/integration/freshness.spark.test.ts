import { test } from "vitest";
import { expectAgesOfEachType } from "../support/freshness-suite.js";
import { sparkWarehouse } from "../support/spark-warehouse.js";

test("the age of a table is that of its latest time, in a column of any type", () =>
  expectAgesOfEachType(sparkWarehouse()));
