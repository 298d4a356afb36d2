/** Copies a node's tables together with the records that describe them, so that nothing has to be computed again. */

import type { Backend, Transaction } from "../../../backends/backend.js";
import { scan, selectAll } from "../../../core/ir/build.js";
import type { ProjectNode } from "../../../core/model/project.js";
import { wholeDigest } from "../../../core/plan/staleness.js";
import { companionTable, type TableName } from "../../../core/relation.js";
import { foldRoles, helpersOf } from "../../../core/state/helpers.js";
import { keysOfTable, loadKey, seedKey, stateKey } from "../../../core/state/keys.js";
import { layoutOf } from "../../loads/write.js";
import type { Session } from "../../run/session.js";
import { holdsLoad } from "../../safety/history.js";
import { fingerprintTable } from "../../state/ledger.js";

/** Of every record that a node in this table may have left. */
export const keysUnder = (table: TableName): string[] => [...keysOfTable(table), ...helpersOf(table).map(stateKey)];

/** Its rows depend on earlier runs, so no run can compute them again. */
export const keepsHistory = (node: ProjectNode): boolean =>
  node.kind === "model" && (node.strategy.kind === "load" || node.derivation?.kind === "checkpointed");

/** Undefined where there is no table. */
export async function rowsDigest(backend: Backend, table: TableName): Promise<string | undefined> {
  const info = await backend.describe(table);
  return info?.kind === "table" ? wholeDigest(await fingerprintTable(backend, table, info)) : undefined;
}

/** All reading is done beforehand, so that the transaction only writes. */
export type Transfer = (transaction: Transaction) => Promise<void>;

async function tableTransfer(session: Session, node: ProjectNode, from: TableName, to: TableName): Promise<Transfer[]> {
  const { backend, ledger } = session;
  ledger.prefetch(keysOfTable(from));
  const info = await backend.describe(from);
  if (info?.kind !== "table") return [];
  const load = (await holdsLoad(session, from)) ? await ledger.record(loadKey(from)) : undefined;
  const [recorded, seed] = [load ? undefined : await ledger.recorded(from), await ledger.record(seedKey(from))];
  // Where someone else has changed the rows, the record is first held against them.
  const state = recorded && (await ledger.find(from, recorded.clock, recorded.columns));
  const clock = state?.clock;
  const method = node.kind === "model" && node.strategy.kind === "load" ? node.strategy.method : undefined;
  const layout = method && node.kind === "model" ? layoutOf({ model: node }, method, info.columns) : clock && { clock };
  return [
    async (transaction) => {
      await transaction.write({ kind: "replace-table", table: to, query: selectAll(scan(from, info.columns)), layout });
      await ledger.put(transaction, to, state);
      await transaction.putState(loadKey(to), load && { document: load.document, table: to });
      await transaction.putState(seedKey(to), seed?.intact ? { document: seed.document, table: to } : undefined);
    },
  ];
}

export async function transfersOf(
  session: Session,
  node: ProjectNode,
  from: TableName,
  to: TableName,
): Promise<Transfer[]> {
  const roles = node.kind === "model" && node.strategy.kind === "key" ? foldRoles : [];
  const companions = roles.map((role) =>
    tableTransfer(session, node, companionTable(from, role), companionTable(to, role)),
  );
  return (await Promise.all([tableTransfer(session, node, from, to), ...companions])).flat();
}
