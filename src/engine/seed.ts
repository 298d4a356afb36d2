/** Seeds: CSV files of the project, loaded into tables. */

import { seedRows as load, seedQuery } from "../compiler/seeds/rows.js";
import { outputsOf } from "../core/ir/build.js";
import type { Query } from "../core/ir/nodes.js";
import type { Seed } from "../core/model/project.js";
import type { Write } from "../core/plan/write.js";
import { seedKey } from "../core/state/keys.js";
import { runAll, runHooksBefore, through } from "./loads/hooks.js";
import type { Session } from "./run/session.js";
import type { Outcome } from "./workspace.js";
/** Whether the table holds the file's rows. */
export async function isSeedFresh({ ws, ledger }: Session, seed: Seed): Promise<boolean> {
  const stored = await ledger.record(seedKey(seed.table));
  return stored?.intact === true && stored.document === JSON.stringify((await load(ws, seed)).digest);
}

export async function buildSeed(session: Session, seed: Seed): Promise<Outcome> {
  const { ws, options } = session;
  // dbt loads a seed whenever it is asked to, and its hooks may count on that.
  const isDbt = seed.inference === "dbt";
  if (!isDbt && !options.fullRefresh && (await isSeedFresh(session, seed))) return { status: "fresh" };
  const [backend, local, { query, digest }] = await Promise.all([ws.backend(), ws.local(), load(ws, seed)]);
  const { table } = seed;
  const replaceWith = (rows: Query): Write => ({ kind: "replace-table", table, query: rows });
  if (options.dryRun)
    return { status: "ran", statements: backend.statements([replaceWith(await seedQuery(ws, seed))]) };
  await backend.transaction(async (transaction) => {
    const context = ws.renderContext(through(ws, transaction));
    await runHooksBefore(seed.hooks, context, transaction);
    const inPlace = isDbt && backend.traits.readsFiles;
    await transaction.write(
      replaceWith(inPlace ? query : await transaction.stageBatches(outputsOf(query), local.batches(query))),
    );
    await runAll(seed.hooks?.("after", context), context);
    await transaction.putState(seedKey(table), { document: JSON.stringify(digest), table });
  });
  const context = ws.renderContext();
  await runAll(seed.hooks?.("after-commit", context), context);
  return { status: "ran" };
}
