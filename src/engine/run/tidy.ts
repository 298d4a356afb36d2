/** Erased is erased: a run leaves no helper table that it does not keep up to date, and no record of another kind of model. */
import { gathersHistory } from "../../core/model/history.js";
import type { Model, ProjectNode, Seed } from "../../core/model/project.js";
import { companionTable, type TableName, tableKey } from "../../core/relation.js";
import { isEphemeral } from "../compile/compiler.js";
import type { Outcome } from "../contracts.js";
import { expiredPartitions } from "../safety/history.js";
import { isOurs, ownersOf } from "../safety/ownership.js";
import { buildKeys, loadKey, seedKey, stateKey } from "../state/keys.js";
import type { Session } from "./session.js";

/** A node that the run built, or found fresh. */
export interface Settled {
  readonly node: Model | Seed;
  readonly outcome: Pick<Outcome, "partitions">;
}

const foldRoles = ["partials", "totals"];
const roles = [...foldRoles, "next", "partials__next"];
const helperName = /^(.+?)__(?:partials|totals|next|partials__next)$/;

const helpersOf = ({ table }: Pick<ProjectNode, "table">, some = roles): TableName[] =>
  some.map((role) => companionTable(table, role));

function ownKey(node: Model | Seed): string | undefined {
  if (node.kind === "seed") return seedKey(node.table);
  if (gathersHistory(node)) return loadKey(node.table);
  return node.body.kind === "sql" && !isEphemeral(node) ? stateKey(node.table) : undefined;
}

/** The helper tables of a model that is gone, if it was this project's and they hold no history. */
async function ofRemovedModel(session: Session, table: TableName): Promise<TableName[]> {
  const { ws, ledger } = session;
  const owner = (await ownersOf(session, [table])).get(tableKey(table));
  const states = await Promise.all(helpersOf({ table }).map((helper) => ledger.recorded(helper)));
  const inputs = states.flatMap((state) =>
    [...(state?.partitions.values() ?? [])].flatMap(({ inputs }) => Object.keys(inputs)),
  );
  if (!(owner?.kind === "nobody" || isOurs(session, owner)) || !inputs.some((input) => ws.compiler.find(input)))
    return [];
  const [partials] = states;
  return partials && (await expiredPartitions(session, partials)).length > 0 ? [] : helpersOf({ table });
}

async function idleHelpers(session: Session, settled: readonly Settled[]): Promise<TableName[]> {
  const { ws, backend } = session;
  const plain = settled.filter(({ node }) => node.kind === "seed" || node.body.kind === "sql");
  const schemas = new Map(plain.map(({ node }) => [companionTable(node.table, "").schema, node.table.schema]));
  const known = new Set(ws.project.nodes.flatMap((node) => [node.table, ...helpersOf(node)].map(tableKey)));
  const inUse = settled.flatMap(({ node, outcome }) =>
    node.kind === "model" && node.strategy.kind === "key" && outcome.partitions ? helpersOf(node, foldRoles) : [],
  );
  const idle = new Set(plain.flatMap(({ node }) => helpersOf(node)).map(tableKey));
  for (const table of [...inUse, ...ws.project.nodes.map((node) => node.table)]) idle.delete(tableKey(table));

  const found: TableName[] = [];
  for (const [helperSchema, schema] of schemas) {
    const tables = await backend.tables(helperSchema);
    const removed = new Set(
      tables.flatMap((table) => (known.has(tableKey(table)) ? [] : (helperName.exec(table.name)?.[1] ?? []))),
    );
    for (const name of removed)
      for (const helper of await ofRemovedModel(session, { kind: "table", schema, name })) idle.add(tableKey(helper));
    found.push(...tables.filter((table) => idle.has(tableKey(table))));
  }
  return found;
}

/** A model that became ephemeral leaves no table or view behind. */
async function retired({ ledger }: Session, settled: readonly Settled[]): Promise<TableName[]> {
  const tables = settled.flatMap(({ node }) => (isEphemeral(node) ? node.table : []));
  const records = await Promise.all(
    tables.map((table) => Promise.all(buildKeys.map((keyOf) => ledger.record(keyOf(table))))),
  );
  return tables.filter((_, at) => records[at]?.some(Boolean));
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
