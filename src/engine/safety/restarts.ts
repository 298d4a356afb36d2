/** A model whose file was moved without `renamed_from` must not start its history again in silence. */

import { type Diagnostic, IngotError, warning } from "../../core/diagnostic.js";
import { maintainerOf } from "../../core/maintain/table.js";
import { gathersHistory } from "../../core/model/history.js";
import type { Model, ProjectNode } from "../../core/model/project.js";
import { type TableName, tableKey, tableLabel } from "../../core/relation.js";
import { type Field, findNamed, sameName } from "../../core/types.js";
import type { Session } from "../state/session.js";
import { historyIn } from "./history.js";
import type { Move } from "./moves.js";
import { unownedTables } from "./orphans.js";
import { isOfTarget, isOurs, ownersOf } from "./ownership.js";
import { readRoster } from "./roster.js";

const wasCalled = ({ name, renamedFrom = [] }: Model, node: string | undefined): boolean =>
  [name, ...renamedFrom.map((former) => former.name)].some((each) => sameName(each, node ?? ""));

/** A `renamed_from` that led to no table may be a slip, and says that the model had one. */
async function mayHaveBeen(
  { ws }: Session,
  model: Model,
  node: string | undefined,
  stored: readonly Field[],
): Promise<boolean> {
  if (model.renamedFrom || wasCalled(model, node)) return true;
  // One that cannot be compiled before its inputs are built is taken to be new.
  const columns = await ws
    .columnsOf(model.name)
    .catch((error) => (error instanceof IngotError ? [] : Promise.reject(error)));
  return stored.length > 0 && stored.every(({ name }) => findNamed(columns, name));
}

/**
 * `node` is the address that the table was built for, if that is known. A load is refused, since it would soon have a
 * history of its own, and two cannot be joined. Expired partitions can be taken over at any later time.
 */
function restart(model: Model, table: TableName, node: string | undefined): Diagnostic {
  const { name, span } = model;
  const carryOn = wasCalled(model, node)
    ? `If that is this project in another folder, pass --adopt ${name}`
    : `If that was this model, write \`renamed_from: ${node ?? table.name}\``;
  const how = `from nothing, while ${tableLabel(table)} holds history and belongs to no model any more.`;
  if (!gathersHistory(model))
    return warning({ code: "history-left", span, model: name, message: `${name} starts ${how}`, help: `${carryOn}.` });
  const help = `${carryOn}. To start anew, pass --discard-history ${name}. Nothing was changed.`;
  return { code: "loses-history", span, model: name, message: `${name} would start ${how}`, help };
}

/** `session` is production's. Only a run that creates a table which can hold history looks for orphans. */
export async function restarts(
  session: Session,
  nodes: readonly ProjectNode[],
  moves: readonly Pick<Move, "model">[],
): Promise<Diagnostic[]> {
  const { ws, backend, allowed } = session;
  if (ws.project.format !== "native") return [];
  const gathering = nodes
    .filter((node) => node.kind === "model")
    .filter((model) => maintainerOf(model).isIncremental && !allowed.discards(model))
    .filter((model) => !moves.some((move) => move.model.name === model.name));
  const roster = await readRoster(session);
  const unlisted = gathering.filter(({ table }) => !roster.has(tableKey(table)));
  const namesakes = [...roster.values()].filter(
    ({ node, project, isLeft }) =>
      !isLeft && project !== ws.project.name && unlisted.some((model) => wasCalled(model, node)),
  );
  const owners = await ownersOf(
    session,
    [...unlisted, ...namesakes].map(({ table }) => table),
  );
  const fresh = unlisted.filter(({ table }) => owners.get(tableKey(table))?.kind === "nobody");
  if (fresh.length === 0) return [];

  const isOwn = ({ table }: { readonly table: TableName }): boolean =>
    isOurs(session, owners.get(tableKey(table))) && isOfTarget(session, owners.get(tableKey(table)));
  const found: Diagnostic[] = [];
  for (const { table, node } of [...(await unownedTables(session)), ...namesakes.filter(isOwn)]) {
    const stored = (await backend.describe(table))?.columns ?? [];
    for (const model of fresh) {
      const history = (await mayHaveBeen(session, model, node, stored)) ? await historyIn(session, table) : undefined;
      if (history && (history.kind === "load") === gathersHistory(model)) found.push(restart(model, table, node));
    }
  }
  return found;
}
