/** What a run asks of the gate: an edit must not turn a table that holds history into one that is rebuilt. */

import { NEEDS_INPUTS } from "../../../compiler/compiled.js";
import { hasCode, isError } from "../../../core/diagnostic.js";
import { ancestors, descendants } from "../../../core/graph.js";
import { maintainerOf } from "../../../core/maintain/table.js";
import { gathersHistory } from "../../../core/model/history.js";
import type { Model, ProjectNode } from "../../../core/model/project.js";
import type { TableName } from "../../../core/relation.js";
import { sameClock } from "../../../core/state/table.js";
import { maintenance } from "../../execute/compiled.js";
import { execute } from "../../execute/executor.js";
import type { Admission, Danger } from "../../safety/admit.js";
import { admit } from "../../safety/admit.js";
import type { History } from "../../safety/history.js";
import { isMove, type Move, movesOf, refusalsFor, storedAt } from "../../safety/moves.js";
import { restarts } from "../../safety/restarts.js";
import { leftoverReads } from "../../safety/sources.js";
import { openSession, type Session, sessionFor, type WriteOptions } from "../../state/session.js";
import type { Workspace } from "../../workspace.js";
import { movedText, moveTables } from "./moving.js";

async function carriesOn({ ws }: Session, model: Model, history: History): Promise<boolean> {
  if (history.kind === "load") return gathersHistory(model);
  try {
    const { method, unit } = await maintenance(ws, model);
    return method === history.kind && sameClock(history.clock, unit?.clock);
  } catch (error) {
    // A model that cannot be compiled before its inputs are built is taken at its word.
    if (!hasCode(error, NEEDS_INPUTS)) throw error;
    return maintainerOf(model).method === history.kind;
  }
}

async function admitRun(
  session: Session,
  nodes: readonly ProjectNode[],
  moves: readonly Move[] = [],
): Promise<Admission> {
  const endangers = async (node: ProjectNode, history: History): Promise<Danger | undefined> =>
    node.kind === "model" && (await carriesOn(session, node, history))
      ? undefined
      : {
          because: `As ${node.name} is now, a run would replace it`,
          otherwise: "Undo the edit and give the new SQL another name",
        };
  const [admission, leftovers] = await Promise.all([
    admit(session, nodes, { endangers, storedAt: (node) => storedAt(moves, node) }),
    leftoverReads(
      session,
      nodes.filter((node) => node.kind === "model"),
    ),
  ]);
  return { ...admission, refusals: [...admission.refusals, ...leftovers] };
}

export interface Entered extends Admission {
  readonly session: Session;
  /** A real run has made them. A dry run is to rehearse them. */
  readonly moves: readonly Move[];
  /** The old tables of the moves that are left for another run. */
  readonly waiting: readonly TableName[];
}

/**
 * Passes the gate. Then tables move to the new names of their models, or an environment takes copies of production's,
 * and the gate judges those too.
 */
export async function enter(ws: Workspace, options: WriteOptions, nodes: readonly ProjectNode[]): Promise<Entered> {
  const { environment, graph } = ws;
  const session = await sessionFor(ws, options, nodes);
  const production = environment ? await openSession(environment.production, options) : session;
  const names = nodes.map(({ name }) => name);
  // A reader needs its input at the new name, whether or not that is selected.
  const [found, needed] = [await movesOf(production), ancestors(graph, names)];
  const due = environment ? [] : found.filter(isMove).filter(({ model }) => needed.has(model.name));
  const admission = await admitRun(session, [...new Set([...nodes, ...due.map(({ model }) => model)])], due);
  const restarted = await restarts(production, names.map(production.ws.compiler.node), found);
  for (const each of restarted.filter((each) => !isError(each))) ws.warn(each);
  const refusals = [...refusalsFor(found, needed), ...admission.refusals, ...restarted.filter(isError)];
  const refused = descendants(
    graph,
    refusals.flatMap(({ model }) => model ?? []),
  );
  const moves = due.filter(({ model }) => !refused.has(model.name));
  const waiting = found.filter((each) => !moves.some((move) => move === each)).map(({ from }) => from);
  if (options.dryRun || refusals.length > 0 || (!environment && moves.length === 0))
    return { ...admission, refusals, session, moves, waiting };

  await admission.claim();
  if (environment) await execute(session, await environment.preparation(nodes, session.allowed.discards));
  for (const move of moves) ws.emit({ kind: "note", message: `${movedText(move)}.` });
  await moveTables(session, moves);
  const after = await sessionFor(ws, options, nodes);
  return { ...(await admitRun(after, nodes)), session: after, moves, waiting };
}
