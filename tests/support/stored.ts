/**
 * The project in tests/fixtures/stored/0.1.0, with what that version built on each target. It was built, built again after
 * customer 1 went from free to paid, and an edit of `longest` was run in the environment trial.
 * On DuckDB, the orders of 1 March expired in between.
 */
import { execFileSync } from "node:child_process";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { duck, editFile, ingotWith, repoRoot, tempProject } from "./cli.js";

export function unpackStored(): string {
  const dir = tempProject();
  cpSync(join(repoRoot, "tests/fixtures/stored/0.1.0"), dir, { recursive: true });
  // Spark dates a commit by its file's time, which tar keeps.
  for (const archive of ["dev", "lake", "spark"]) execFileSync("tar", ["-xzf", `${archive}.tar.gz`], { cwd: dir });
  return dir;
}

export async function expectUpgrade(dir: string, target: string): Promise<void> {
  const env = { SPARK_PORT: process.env.INGOT_TEST_SPARK_PORT };
  const ingot = async (...args: string[]) => {
    const result = await ingotWith({ env }, dir, ...args, "--target", target, "--json");
    expect(result.code, result.stdout).toBe(0);
    return result.json;
  };
  const rows = async (sql: string) => {
    const { json } = await ingotWith({ env }, dir, "query", sql, "--target", target, "--format", "json");
    return json.map((row) => Object.values(row).join(" "));
  };
  // A load is never fresh, and a view over files names the folder that the project was in.
  const worked = ({ models, seeds }) =>
    [...models, ...seeds].flatMap(({ name, status, partitions_computed: count }) =>
      status === "fresh" || name === "plans" || (name === "stays" && target !== "spark") ? [] : `${name} ${count}`,
    );

  expect(worked(await ingot("build"))).toEqual([]);

  const change = `DELETE FROM stored_raw.orders WHERE day < '2026-03-10'; INSERT INTO stored_raw.orders VALUES ('2026-03-22', 1, 5)`;
  await duck(join(dir, "dev.duckdb"), change);
  if (target !== "dev") await ingot("copy", "--from", "dev", "--to", target, "--select", "sources.orders");
  expect(worked(await ingot("run")).sort()).toEqual(["daily 1", "totals 1"]);

  editFile(dir, "models/longest.sql", (sql) => sql.replace("max(seconds)", "max(seconds) * 60"));
  expect((await ingot("promote", "trial")).models).toEqual([{ name: "longest", partly: false }]);
  expect(worked(await ingot("run", "--select", "longest"))).toEqual([]);

  expect(
    await rows(`SELECT concat_ws(' ', 'daily', day, revenue) FROM daily
      UNION ALL SELECT concat_ws(' ', 'totals', customer, spent, largest) FROM totals
      UNION ALL SELECT concat_ws(' ', 'plans', customer, plan, _is_current) FROM plans
      UNION ALL SELECT concat_ws(' ', 'longest', day, longest) FROM longest
      UNION ALL SELECT concat_ws(' ', 'income', plan, income) FROM income ORDER BY 1`),
  ).toEqual([
    ...["01 10", "02 20", "20 30", "21 40", "22 5"].map((day) => `daily 2026-03-${day}`),
    ...["income free 0.00", "income paid 9.50", "longest 2026-03-20 300", "longest 2026-03-21 420"],
    ...["plans 1 free false", "plans 1 paid true", "plans 2 free true", "totals 1 45 30", "totals 2 60 40"],
  ]);
}
