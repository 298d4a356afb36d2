import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { promoteAfterLateRows, shop } from "../../support/environments.js";

test("an environment of a lake is promoted, and leaves no folder", async () => {
  const dir = shop("{type: delta, path: lake}");
  await promoteAfterLateRows(dir);
  expect(readdirSync(join(dir, "lake")).filter((name) => name.includes("env"))).toEqual([]);
});
