import { test } from "vitest";
import { contextProject, expectRendered } from "../support/dbt-context.js";
import { dbt } from "../support/real-dbt.js";

test("real dbt renders the texts that ingot is held to", async () => {
  const dir = contextProject();
  await dbt(dir, "run");
  await expectRendered(dir);
});
