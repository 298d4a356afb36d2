/** Takes tables to the new names of their models, before anything is built. */

import { IngotError, warning } from "../../../core/diagnostic.js";
import { descendants } from "../../../core/graph.js";
import { indexesOn } from "../../../core/maintain/annotations.js";
import { renamingInputs } from "../../../core/maintain/renames.js";
import { maintainerOf, seenThrough } from "../../../core/maintain/table.js";
import { abilitiesOf } from "../../../core/model/abilities.js";
import type { Model, ProjectNode } from "../../../core/model/project.js";
import { commit, type Plan, type Step } from "../../../core/plan/plan.js";
import { companionTable, type TableName, tableKey, tableLabel } from "../../../core/relation.js";
import { ownerKey, stateKey } from "../../../core/state/keys.js";
import { buildNode, situationOf } from "../../execute/build.js";
import { compiledOf } from "../../execute/compiled.js";
import { type Connection, connect } from "../../execute/connection.js";
import { type Commit, execute } from "../../execute/executor.js";
import type { Move } from "../../safety/moves.js";
import { claimDocument, isOurs, ownersOf } from "../../safety/ownership.js";
import { type Entry, type Roster, readRoster, signature, storing, withNodes, without } from "../../safety/roster.js";
import type { Session } from "../../state/session.js";
import { dropping, forgetting, tableTransfer } from "../env/transfer.js";

async function ownHelpers(session: Session, table: TableName): Promise<TableName[]> {
  const helpers = await session.helpersOf(table);
  const owners = await ownersOf(session, helpers);
  return helpers.filter((helper) => isOurs(session, owners.get(tableKey(helper))));
}

/** A view is not copied: its model defines it anew. */
async function copying(session: Session, { model, from }: Move, helpers: readonly TableName[]): Promise<Plan> {
  const { isDatabase } = abilitiesOf(session.ws.project.target);
  // DuckDB renames no table that has an index.
  const takes = isDatabase && (await session.backend.rows(indexesOn(from))).rows.length === 0;
  const roleOf = ({ name }: TableName): string => name.slice(`${from.name}__`.length);
  const pairs = [
    { from, to: model.table },
    ...helpers.map((each) => ({ from: each, to: companionTable(model.table, roleOf(each)) })),
  ];
  const plans = pairs.map((pair) => tableTransfer(session, model, pair.from, pair.to, takes));
  const written = new Set(pairs.map(({ to }) => tableKey(to)));
  const stale = (await ownHelpers(session, model.table)).filter((each) => !written.has(tableKey(each)));
  return [...(await Promise.all(plans)).flat(), ...dropping(stale)];
}

/**
 * Three commits: the intent, the copy, and the drop of the old tables. The roster says how far it got, so the next run
 * does again what was cut short, and the old table stays until the new one is whole.
 */
async function movingOne(session: Session, move: Move, roster: Roster): Promise<readonly [Plan, Roster]> {
  const { ws } = session;
  const { model, from, isCopied } = move;
  const entry = (isCopied: boolean): Entry => ({
    ...{ table: model.table, node: model.name, ...signature(ws) },
    ...{ isLeft: true, move: { from, isCopied } },
  });
  const reached = (isCopied: boolean): Step => storing(ws, new Map(roster).set(tableKey(model.table), entry(isCopied)));
  const claim: Step = { kind: "remember", key: ownerKey(model.table), document: claimDocument(session, model.table) };
  const helpers = await ownHelpers(session, from);
  const copy = isCopied
    ? []
    : [claim, reached(false), commit, ...(await copying(session, move, helpers)), reached(true), commit];
  // A stranger may have taken the old name since a move was cut short.
  const isTheirs = (await ownersOf(session, [from])).get(tableKey(from))?.kind === "stranger";
  const drops = [...(isTheirs ? forgetting([from]) : dropping([from])), ...dropping(helpers)];
  const after = withNodes(ws, without(roster, [from]), [model]);
  const comment: Step = { kind: "comment", text: movedText(move) };
  return [[comment, ...copy, ...drops, storing(ws, after)], after];
}

export const movedText = ({ model, from }: Move): string =>
  `${model.name}: ${tableLabel(from)} moves to ${tableLabel(model.table)}`;

/** Afterwards the session's records are out of date, unless this was a dry run. */
export async function moveTables(session: Session, moves: readonly Move[], connection?: Connection): Promise<Commit[]> {
  const commits: Commit[] = [];
  let roster = await readRoster(session);
  for (const move of moves) {
    const [plan, after] = await movingOne(session, move, roster);
    commits.push(...(await execute(session, plan, connection)));
    roster = after;
  }
  return commits;
}

/** Puts the records of these nodes into the present names of their inputs. */
export async function followRenames(
  session: Session,
  nodes: readonly ProjectNode[],
  connection?: Connection,
): Promise<void> {
  const { ws, backend } = session;
  const renamed = ws.project.nodes.filter((node): node is Model => node.kind === "model" && Boolean(node.renamedFrom));
  if (renamed.length === 0) return;
  const plans = nodes.map(async (node): Promise<Plan> => {
    if (node.kind !== "model" || maintainerOf(node).stores !== "table" || !maintainerOf(node).isDerived) return [];
    // A model may read itself.
    const read = seenThrough(ws.graph, ws.compiler.node, [node.name, ...ws.graph.inputsOf(node.name)]);
    const inputs = renamed.filter(({ name }) => read.has(name));
    const situation = situationOf(session, node, connect(ws, backend), { kind: "stale" });
    return inputs.length > 0 ? renamingInputs(compiledOf(ws), node, situation, inputs) : [];
  });
  const plan = (await Promise.all(plans)).flat();
  if (plan.length === 0) return;
  await execute(session, plan, connection);
  const written = new Set(plan.flatMap((step) => (step.kind === "record" ? stateKey(step.table) : [])));
  if (!connection?.transcript) session.store.reread((key) => written.has(key));
}

/** A stored view names the tables that it reads, so one that the run leaves out would be broken by a move. */
export async function mendViews(
  session: Session,
  moves: readonly Move[],
  isLeftOut: (view: Model) => boolean,
  connection: () => Connection,
): Promise<Commit[]> {
  const { ws, store } = session;
  const { graph, compiler } = ws;
  const moved = new Set(moves.map(({ model }) => model.name));
  const below = descendants(graph, moved);
  const commits: Commit[] = [];
  for (const node of graph.order.filter((name) => below.has(name)).map(compiler.node)) {
    if (node.kind !== "model" || maintainerOf(node).stores !== "view" || !isLeftOut(node)) continue;
    const showsMoved = [...seenThrough(graph, compiler.node, [node.name])].some((name) => moved.has(name));
    if (!showsMoved || !(moved.has(node.name) || (await store.record(stateKey(node.table))))) continue;
    try {
      commits.push(...(await buildNode(session, node, { kind: "stale" }, connection())).commits);
    } catch (error) {
      if (!(error instanceof IngotError) || ws.signal?.aborted) throw error;
      const message = `The view ${node.name} reads a table that has moved, and cannot be defined anew: ${error.message}`;
      ws.warn(warning({ code: "broken-view", span: node.span, message, help: `Run ${node.name} with its inputs.` }));
    }
  }
  return commits;
}
