import { test } from "vitest";
import { namesVarsAndSeedsStayText } from "../support/hostile-text.js";
import { sparkWarehouse } from "../support/spark-warehouse.js";

test("names, vars and seed values stay text", () => namesVarsAndSeedsStayText(sparkWarehouse()));
