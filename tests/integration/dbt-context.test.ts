import { test } from "vitest";
import { ingotOk } from "../support/cli.js";
import { contextProject, expectRendered } from "../support/dbt-context.js";

test("templates render as they do in dbt", async () => {
  const dir = contextProject();
  await ingotOk(dir, "run");
  await expectRendered(dir);
});
