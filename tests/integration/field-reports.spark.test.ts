import { test } from "vitest";
import { reports, stage, stories } from "../support/field-reports.js";
import { sparkWarehouse } from "../support/spark-warehouse.js";

// Each takes many seconds. The default is those that the engine has a part in; the others end in ingot's own code.
const engineMatters = /existing key|NULL or empty|crash|session setting|catalog error|keeps old rows|unicode|transpile/;
const chosen = reports.filter(({ kind }) => process.env.INGOT_TEST_ALL_REPORTS || engineMatters.test(kind));

test.each(chosen)("$kind", async ({ kind, input }) => stories[kind](await stage(sparkWarehouse(), input)));
