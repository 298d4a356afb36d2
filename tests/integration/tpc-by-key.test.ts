/**
 * The TPC queries as plain tables, through small changes to their inputs. Each folder in INGOT_TPC_DIR holds
 * queries/*.sql and, in data/, a Parquet file for each table. INGOT_TEST_ALL_TPC=1 plays them all, which takes minutes.
 */
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fellBack, isByKey, type Outcome } from "../support/histories/methods.js";
import { type TpcProject, tpcProject } from "../support/tpc.js";

const root = process.env.INGOT_TPC_DIR;
const playsAll = process.env.INGOT_TEST_ALL_TPC === "1";
const suites = root ? readdirSync(root).filter((name) => existsSync(join(root, name, "queries"))) : [];
const HOUR = 3_600_000;

const share = (what: string, all: readonly boolean[]): string => {
  const count = all.filter(Boolean).length;
  return `${count} of ${all.length} ${what} (${Math.round((100 * count) / all.length)}%)`;
};

function report(title: string, refreshes: readonly Outcome[]): void {
  const names = [...new Set(refreshes.map(({ name }) => name))];
  const byQuery = names.map((name) => refreshes.filter((outcome) => outcome.name === name).map(isByKey));
  const [always, ever] = [byQuery.map((all) => all.every(Boolean)), byQuery.map((all) => all.some(Boolean))];
  const shares = [
    share("pairs of a query and a change", refreshes.map(isByKey)),
    share("queries for every change", always),
    share("queries for some change", ever),
  ];
  process.stdout.write(`${title}, by keys or partials: ${shares.join("; ")}\n`);
}

/** Changes these tables, runs, and checks the queries that read them. Gives the models that ran. */
async function refresh(project: TpcProject, tables: readonly string[]): Promise<Outcome[]> {
  for (const table of tables) await project.change(table);
  const ran = (await project.run()).filter(({ status }) => status === "ran");
  expect(ran.filter(fellBack), `after a change in ${tables}`).toEqual([]);
  await project.expectRebuilds(tables);
  return ran;
}

async function play(suite: string, ordered: boolean): Promise<void> {
  const project = await tpcProject(join(root, suite), ordered);
  await project.run();
  const refreshes: Outcome[] = [];
  const rounds = playsAll ? project.tables.map((table) => [table]) : [project.tables];
  for (const tables of rounds) refreshes.push(...(await refresh(project, tables)));
  report(`${suite} ${ordered ? "as written" : "without ORDER BY and LIMIT"}`, refreshes);
}

const played = playsAll ? suites : suites.filter((suite) => suite === "tpch");
if (played.length === 0) test.skip("the TPC queries need INGOT_TPC_DIR");

for (const suite of played) {
  test(`${suite} without ORDER BY and LIMIT stays equal to its rebuild`, () => play(suite, false), HOUR);
  test.runIf(playsAll)(`${suite} as written stays equal to its rebuild`, () => play(suite, true), HOUR);
}
