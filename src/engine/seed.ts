/** Seeds: CSV files of the project, loaded into tables. */

import { digest } from "../core/fingerprint.js";
import { outputsOf } from "../core/ir/build.js";
import type { Query } from "../core/ir/nodes.js";
import { valuesOf } from "../core/ir/values.js";
import type { Seed } from "../core/model/project.js";
import type { Field } from "../core/types.js";
import type { Write } from "../core/write.js";
import type { Outcome, Workspace } from "./contracts.js";
import { runAll, runHooksBefore, through } from "./loads/hooks.js";
import type { Session } from "./run/session.js";
import { readSeedFile } from "./seeds/file.js";
import { loadSeed } from "./seeds/load.js";
import { seedKey } from "./state/keys.js";

interface Loaded {
  /** For `ws.local()`. */
  readonly query: Query;
  /** Changes whenever the rows or their types can. */
  readonly digest: string;
}

// Each workspace reads its project anew, so a seed stands for its workspace too.
const loaded = new WeakMap<Seed, Promise<Loaded>>();

/** Once, so that the table gets the very rows whose types the models were compiled with. */
function load(ws: Workspace, seed: Seed): Promise<Loaded> {
  const read = async (): Promise<Loaded> => {
    if (seed.inference === "dbt") {
      const { query, text } = await (await import("./seeds/dbt.js")).loadDbtSeed(ws, seed);
      return { query, digest: digest([text, outputsOf(query)]) };
    }
    const file = await readSeedFile(ws.project.root, seed);
    const query = await loadSeed(ws, seed, file);
    return { query, digest: digest([file.text, file.delimiter, outputsOf(query)]) };
  };
  const result = loaded.get(seed) ?? read();
  loaded.set(seed, result);
  return result;
}

export const seedColumns = async (ws: Workspace, seed: Seed): Promise<readonly Field[]> =>
  outputsOf((await load(ws, seed)).query);

export async function seedSize(
  ws: Workspace,
  seed: Seed,
): Promise<{ readonly columns: readonly Field[]; readonly rows: number }> {
  const { query } = await load(ws, seed);
  const { unplaced } = await (await ws.local()).fingerprint(query, { countOnly: true });
  return { columns: outputsOf(query), rows: unplaced.rows };
}

/** The rows as VALUES, which any backend can read. */
export async function seedQuery(ws: Workspace, seed: Seed): Promise<Query> {
  const { columns, rows } = await (await ws.local()).rows((await load(ws, seed)).query);
  return valuesOf(columns, rows);
}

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
