import { test } from "vitest";
import { reports, stage, stories } from "../support/field-reports.js";
import { duckDbWarehouse } from "../support/warehouse.js";

test.each(reports)("$kind", async ({ kind, input }) => stories[kind](await stage(duckDbWarehouse(), input)));
