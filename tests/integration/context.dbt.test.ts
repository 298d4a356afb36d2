import { beforeAll, test } from "vitest";
import { contextProject, expectRendered } from "../support/dbt-context.js";
import { dbt, installDbt } from "../support/real-dbt.js";

beforeAll(installDbt, 900_000);

test("real dbt renders the texts that ingot is held to", async () => {
  const dir = contextProject();
  await dbt(dir, "run");
  await expectRendered(dir);
});
