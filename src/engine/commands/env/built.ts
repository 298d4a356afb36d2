/** Whether a node's table was built from the SQL that the project has now. No row is read. */

import { isEphemeral } from "../../../compiler/compiler.js";
import { keyPlan } from "../../../compiler/partials.js";
import { IngotError } from "../../../core/diagnostic.js";
import type { Model, ProjectNode } from "../../../core/model/project.js";
import { loadKey, seedKey, stateKey } from "../../../core/state/keys.js";
import { decodeState, foreign } from "../../../core/state/table.js";
import { keyedCode } from "../../keys/build.js";
import { loadCode } from "../../loads/code.js";
import { openSession, type Session } from "../../run/session.js";
import { tableCode, viewDefinition } from "../../run/whole.js";
import { isSeedFresh } from "../../seed.js";
import type { Workspace } from "../../workspace.js";

/** "partly": a run with a window left some partitions as other SQL made them. */
export type Built = "wholly" | "partly" | "not";

const keyOf = ({ strategy, table }: Model): string => (strategy.kind === "load" ? loadKey(table) : stateKey(table));

/** A key-grain model that is not folded is built as a plain table. */
async function presentCodes(session: Session, model: Model): Promise<readonly string[]> {
  const { ws } = session;
  if (model.strategy.kind === "view") return [(await viewDefinition(session, model)).code];
  const plan = model.strategy.kind === "key" ? await keyPlan(ws, model) : undefined;
  return [await tableCode(ws, model), ...(plan && "unit" in plan ? [await keyedCode(ws, model, plan)] : [])];
}

async function builtOf(session: Session, model: Model): Promise<Built> {
  const record = await session.ledger.record(keyOf(model));
  if (!record || !(record.intact || (await session.backend.describe(model.table)))) return "not";
  if (model.strategy.kind === "load") return record.document === (await loadCode(session.ws, model)) ? "wholly" : "not";
  const { whole, partitions } = decodeState(record.document).state;
  const codes = await presentCodes(session, model);
  const recipes = (whole ? [whole] : [...partitions.values()]).filter(
    ({ code, kept }) => code !== foreign.code && !kept,
  );
  const current = recipes.filter(({ code }) => codes.includes(code)).length;
  return current === recipes.length ? "wholly" : current > 0 ? "partly" : "not";
}

/** By name, for those of the nodes that have a table or a view. What does not compile is not built. */
export async function builtStates(ws: Workspace, nodes: readonly ProjectNode[]): Promise<Map<string, Built>> {
  const session = await openSession(ws, {});
  const stored = nodes.filter((node) => node.kind !== "source").filter((node) => !isEphemeral(node));
  session.ledger.prefetch(stored.map((node) => (node.kind === "model" ? keyOf(node) : seedKey(node.table))));
  const states = stored.map(async (node): Promise<[string, Built]> => {
    try {
      if (node.kind === "model") return [node.name, await builtOf(session, node)];
      return [node.name, (await isSeedFresh(session, node)) ? "wholly" : "not"];
    } catch (error) {
      if (!(error instanceof IngotError) || ws.signal?.aborted) throw error;
      return [node.name, "not"];
    }
  });
  return new Map(await Promise.all(states));
}
