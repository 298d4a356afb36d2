/** Copies a node's tables together with the records that describe them, so that nothing has to be computed again. */
import type { Backend, Transaction } from "../../backends/backend.js";
import { scan, selectAll } from "../../core/ir/build.js";
import type { ProjectNode } from "../../core/model/project.js";
import { wholeDigest } from "../../core/plan/staleness.js";
import { decodeState } from "../../core/plan/state.js";
import { companionTable, type TableName } from "../../core/relation.js";
import { loadKey } from "../loads/code.js";
import { layoutOf } from "../loads/write.js";
import { seedStateKey } from "../seed.js";
import { fingerprintTable, stateKey } from "../state/ledger.js";

const recordKeys = [stateKey, loadKey, (table: TableName) => seedStateKey({ table })];
const keyRoles = ["partials", "totals"];

/** Of every record that a node in this table may have left. */
export const keysUnder = (table: TableName): string[] => [
  ...recordKeys.map((keyOf) => keyOf(table)),
  ...[...keyRoles, "next"].map((role) => stateKey(companionTable(table, role))),
];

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

async function tableTransfer(backend: Backend, node: ProjectNode, from: TableName, to: TableName): Promise<Transfer[]> {
  const info = await backend.describe(from);
  if (info?.kind !== "table") return [];
  const records = await backend.readState(recordKeys.map((keyOf) => keyOf(from)));
  const state = records.get(stateKey(from));
  const clock = state?.intact ? decodeState(state.document).state.clock : undefined;
  const method = node.kind === "model" && node.strategy.kind === "load" ? node.strategy.method : undefined;
  const layout = method && node.kind === "model" ? layoutOf({ model: node }, method, info.columns) : clock && { clock };
  return [
    async (transaction) => {
      await transaction.write({ kind: "replace-table", table: to, query: selectAll(scan(from, info.columns)), layout });
      for (const keyOf of recordKeys) {
        // A record of rows that someone else has changed since must not vouch for the copy.
        const record = records.get(keyOf(from));
        await transaction.putState(keyOf(to), record?.intact ? { document: record.document, table: to } : undefined);
      }
    },
  ];
}

export async function transfersOf(
  backend: Backend,
  node: ProjectNode,
  from: TableName,
  to: TableName,
): Promise<Transfer[]> {
  const roles = node.kind === "model" && node.strategy.kind === "key" ? keyRoles : [];
  const companions = roles.map((role) =>
    tableTransfer(backend, node, companionTable(from, role), companionTable(to, role)),
  );
  return (await Promise.all([tableTransfer(backend, node, from, to), ...companions])).flat();
}
