import { test } from "vitest";
import { namesVarsAndSeedsStayText } from "../support/hostile-text.js";
import { duckDbWarehouse } from "../support/warehouse.js";

test("names, vars and seed values stay text", () => namesVarsAndSeedsStayText(duckDbWarehouse()));
