/** INGOT_SPARK_SEEDS=100 tries more expressions, from INGOT_SPARK_FIRST_SEED on. */
import { afterAll, expect, test } from "vitest";
import { Engines } from "../support/differential.js";
import { databaseOfValues } from "../support/expression-cases.js";
import { randomExpressions, randomRows } from "../support/random-expressions.js";

const first = Number(process.env.INGOT_SPARK_FIRST_SEED ?? 0);
const seeds = Array.from({ length: Number(process.env.INGOT_SPARK_SEEDS ?? 2) }, (_, at) => first + at);

const engines = await Engines.open(await databaseOfValues());
afterAll(() => engines.close());

// Whether a part that the result does not need is worked out, and so can fail, is left open by SQL.
test.each(seeds)("random expressions have DuckDB's value wherever it has one, seed %i", async (seed) => {
  await engines.load(randomRows(seed));
  expect(await engines.compare(randomExpressions(seed, 100), { isLenient: true })).toEqual([]);
});
