/** Erased is erased: a run leaves no helper table that it does not keep up to date, and no record of another kind of model. */

import { isEphemeral } from "../../compiler/compiler.js";
import { gathersHistory } from "../../core/model/history.js";
import type { Model, Seed } from "../../core/model/project.js";
import { companionTable, type TableName, tableKey, tableName } from "../../core/relation.js";
import { foldRoles, helpedBy, helpersOf } from "../../core/state/helpers.js";
import { buildKeys, loadKey, seedKey, stateKey } from "../../core/state/keys.js";
import { expiredPartitions } from "../safety/history.js";
import { claimOn, isOurs, ownersOf, takesItsName, wasBuilt } from "../safety/ownership.js";
import type { Outcome } from "../workspace.js";
import type { Session } from "./session.js";

/** A node that the run built, or found fresh. */
export interface Settled {
  readonly node: Model | Seed;
  readonly outcome: Pick<Outcome, "partitions">;
}

function ownKey(node: Model | Seed): string | undefined {
  if (node.kind === "seed") return seedKey(node.table);
  if (gathersHistory(node)) return loadKey(node.table);
  return node.body.kind === "sql" && !isEphemeral(node) ? stateKey(node.table) : undefined;
}

/** Whether a table that no model has any more was this project's, and its helpers hold no history that it still shows. */
async function isAbandoned(session: Session, table: TableName): Promise<boolean> {
  const { ws, backend, ledger } = session;
  const claim = await claimOn(session, table);
  if (!claim || claim.project !== ws.project.declaredName) return false;
  if (!(await backend.describe(table))) return true;
  const partials = await ledger.recorded(companionTable(table, "partials"));
  return !partials || (await expiredPartitions(session, partials)).length === 0;
}

async function idleHelpers(session: Session, settled: readonly Settled[]): Promise<TableName[]> {
  const { project, environment } = session.ws;
  const plain = settled.filter(({ node }) => !takesItsName(session, node));
  const known = new Set(project.nodes.flatMap(({ table }) => [table, ...helpersOf(table)].map(tableKey)));
  const inUse = settled.flatMap(({ node, outcome }) =>
    node.kind === "model" && node.strategy.kind === "key" && outcome.partitions ? helpersOf(node.table, foldRoles) : [],
  );
  const idle = new Set(plain.flatMap(({ node }) => helpersOf(node.table)).map(tableKey));
  for (const table of [...inUse, ...project.nodes.map((node) => node.table)]) idle.delete(tableKey(table));

  // The last model of a schema may be the one that was removed.
  const own = project.format === "native" && !environment ? [project.target.schema] : [];
  const found = new Map<string, TableName>();
  for (const schema of new Set([...own, ...plain.map(({ node }) => node.table.schema)])) {
    for (const table of await session.tablesIn(companionTable(tableName(schema, ""), "").schema)) {
      const removed = known.has(tableKey(table)) ? undefined : helpedBy(table);
      if (idle.has(tableKey(table)) || (removed && (await isAbandoned(session, tableName(schema, removed)))))
        found.set(tableKey(table), table);
    }
  }
  return [...found.values()];
}

/** A model that became ephemeral leaves no table or view behind. */
async function retired(session: Session, settled: readonly Settled[]): Promise<TableName[]> {
  const tables = settled.flatMap(({ node }) => (isEphemeral(node) ? node.table : []));
  const built = await Promise.all(tables.map((table) => wasBuilt(session, table)));
  return tables.filter((_, at) => built[at]);
}

export async function tidy(session: Session, settled: readonly Settled[]): Promise<void> {
  const { backend, ledger } = session;
  const candidates = [...(await idleHelpers(session, settled)), ...(await retired(session, settled))];
  const owners = await ownersOf(session, candidates);
  const dropped = candidates.filter((table) => isOurs(session, owners.get(tableKey(table))));
  const theirs = new Set(
    candidates
      .filter((table) => owners.get(tableKey(table))?.kind === "ingot" && !dropped.includes(table))
      .map(tableKey),
  );
  const keys = settled
    .filter(({ node }) => !theirs.has(tableKey(node.table)))
    .flatMap(({ node }) => buildKeys.map((keyOf) => keyOf(node.table)).filter((key) => key !== ownKey(node)));
  const records = await Promise.all(keys.map((key) => ledger.record(key)));
  const outdated = [...keys.filter((_, at) => records[at]), ...dropped.map(stateKey)];
  if (outdated.length === 0) return;
  await backend.transaction(async (transaction) => {
    for (const table of dropped) await transaction.write({ kind: "drop", table });
    for (const key of outdated) await transaction.putState(key, undefined);
  });
}
