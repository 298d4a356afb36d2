import { inspect } from "node:util";
import { expect, test } from "vitest";
import { openWorkspace, query, run } from "../../src/index.js";
import { tempProject } from "../support/cli.js";

test("the library's results and errors hold no secret, and a query's rows are whole", async () => {
  const projectDir = tempProject({
    "ingot.yml": "{name: p, targets: {dev: {type: duckdb, database: dev.duckdb}}, vars: {api_token: unset}}",
    "models/m.sql": "---\nmaterialization: table\n---\nSELECT ingot.config.var('api_token')::INTEGER AS n",
  });
  const ws = await openWorkspace({ projectDir, access: "write", vars: ["api_token=s3cr3t-Zq81xv"] });
  try {
    const failed = await query(ws, "SELECT ingot.config.var('api_token')::INTEGER").catch((error) => error);
    for (const result of [await run(ws), failed]) {
      expect(inspect(result, { depth: null })).toMatch(/\*\*\*/);
      expect(inspect(result, { depth: null })).not.toMatch(/Zq81/);
    }
    expect(await query(ws, "SELECT ingot.config.var('api_token') AS t")).toEqual([{ t: "s3cr3t-Zq81xv" }]);
  } finally {
    await ws.close();
  }
});
