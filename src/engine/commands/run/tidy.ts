/** Erased is erased: a run leaves no helper table that it does not keep up to date, and no record of another kind of model. */

import { isEphemeral } from "../../../compiler/compiler.js";
import { helpedBy } from "../../../core/maintain/helpers.js";
import type { Buildable } from "../../../core/maintain/maintainer.js";
import { maintainerOf } from "../../../core/maintain/table.js";
import { renderingOf } from "../../../core/maintain/templates/record.js";
import { hasTemplates } from "../../../core/model/strategy.js";
import type { Plan, Step } from "../../../core/plan/plan.js";
import { writing } from "../../../core/plan/plan.js";
import { companionTable, type TableName, tableKey, tableName } from "../../../core/relation.js";
import { buildKeys, stateKey } from "../../../core/state/keys.js";
import type { Built } from "../../execute/build.js";
import { expiredPartitions } from "../../safety/history.js";
import { claimOn, isOfTarget, isOurs, ownersOf, takesItsName, wasBuilt } from "../../safety/ownership.js";
import { readRoster, schemasOf } from "../../safety/roster.js";
import type { Session } from "../../state/session.js";

/** The nodes that the run built, or found fresh. */
type Settled = ReadonlyMap<Buildable, Pick<Built, "helpers">>;

/** Whether a table that no model has any more was this project's, and its helpers hold no history that it still shows. */
async function isAbandoned(session: Session, table: TableName): Promise<boolean> {
  const { ws, backend, store } = session;
  if (hasTemplates(ws.project)) return (await renderingOf(store, table))?.project === ws.project.name;
  const claim = await claimOn(session, table);
  if (!claim || claim.project !== ws.project.declaredName) return false;
  if (!(await backend.describe(table))) return true;
  const partials = await store.recorded(companionTable(table, "partials"));
  return !partials || (await expiredPartitions(session, partials)).length === 0;
}

/** `waiting` are the tables that have yet to move, whose helpers go with them. */
async function idleHelpers(
  session: Session,
  settled: Settled,
  logs: readonly TableName[],
  waiting: readonly TableName[],
): Promise<TableName[]> {
  const { project, environment } = session.ws;
  const plain = [...settled.keys()];
  const [known, ran] = [project.nodes, plain].map((nodes) => new Set(nodes.map(({ table }) => tableKey(table))));
  for (const table of waiting) known?.add(tableKey(table));
  const inUse = new Set([...logs, ...[...settled.values()].flatMap(({ helpers = [] }) => helpers)].map(tableKey));

  // The last model of a schema may be the one that was removed.
  const own = project.format === "native" && !environment ? schemasOf(session.ws, await readRoster(session)) : [];
  const found = new Map<string, TableName>();
  for (const schema of new Set([...own, ...plain.map((node) => node.table.schema)])) {
    for (const table of await session.tablesIn(companionTable(tableName(schema, ""), "").schema)) {
      const [key, name] = [tableKey(table), helpedBy(table)];
      if (name === undefined || inUse.has(key) || known?.has(key)) continue;
      const owner = tableName(schema, name);
      if (known?.has(tableKey(owner)) ? ran?.has(tableKey(owner)) : await isAbandoned(session, owner))
        found.set(key, table);
    }
  }
  return [...found.values()];
}

/** A model that became ephemeral leaves no table or view behind. */
async function retired(session: Session, settled: Settled): Promise<TableName[]> {
  const tables = [...settled.keys()].flatMap((node) =>
    isEphemeral(node) && !takesItsName(session, node) ? node.table : [],
  );
  const built = await Promise.all(tables.map((table) => wasBuilt(session, table)));
  return tables.filter((_, at) => built[at]);
}

/** `logs` are those that are seen to already. */
export async function tidying(
  session: Session,
  settled: Settled,
  logs: readonly TableName[],
  waiting: readonly TableName[],
): Promise<Plan> {
  const { store } = session;
  const candidates = [...(await idleHelpers(session, settled, logs, waiting)), ...(await retired(session, settled))];
  const owners = await ownersOf(session, candidates);
  const dropped = candidates.filter(
    (table) => isOurs(session, owners.get(tableKey(table))) && isOfTarget(session, owners.get(tableKey(table))),
  );
  const theirs = new Set(
    candidates
      .filter((table) => owners.get(tableKey(table))?.kind === "ingot" && !dropped.includes(table))
      .map(tableKey),
  );
  const keys = [...settled.keys()]
    .filter((node) => !theirs.has(tableKey(node.table)))
    .flatMap((node) =>
      buildKeys.filter((keyOf) => keyOf !== maintainerOf(node).recordKey).map((keyOf) => keyOf(node.table)),
    );
  const records = await Promise.all(keys.map((key) => store.record(key)));
  const outdated = [...keys.filter((_, at) => records[at]), ...dropped.map(stateKey)];
  return [
    ...writing(dropped.map((table) => ({ kind: "drop", table }))),
    ...outdated.map((key): Step => ({ kind: "forget", key })),
  ];
}
