/**
 * An environment is the project with some nodes stored in a schema of their own: those whose SQL production has not
 * been built from, those that it already holds, and all that rest on them. Every other name reads production.
 */

import { isEphemeral } from "../../../compiler/compiler.js";
import { failure } from "../../../core/diagnostic.js";
import { descendants } from "../../../core/graph.js";
import { traitsOf } from "../../../core/maintain/table.js";
import { abilitiesOf } from "../../../core/model/abilities.js";
import type { ProjectNode } from "../../../core/model/project.js";
import type { Plan, Step } from "../../../core/plan/plan.js";
import { tableKey } from "../../../core/relation.js";
import { isMove, movesOf, storedAt } from "../../safety/moves.js";
import { openSession } from "../../state/session.js";
import type { Workspace } from "../../workspace.js";
import { builtStates } from "./built.js";
import { entryNamed, environmentName, listEnvironments, listing } from "./register.js";
import { movedTo } from "./relocate.js";
import { keepsHistory, rowsDigest, transferOf } from "./transfer.js";

/** One transaction could not promote it together with the rest. */
function refuseAttached({ project }: Workspace, nodes: readonly ProjectNode[]): void {
  const node = nodes.find((each) => each.table.catalog && !isEphemeral(each));
  if (!node || !abilitiesOf(project.target).isDatabase) return;
  throw failure({
    code: "no-environments",
    span: node.span,
    message: `${node.name} is in the attached database ${node.table.catalog}, and an environment holds only tables of the target's own.`,
    help: `Leave it out with --exclude ${node.name}+, or try this change on a second target.`,
  });
}

const isIncremental = (node: ProjectNode): boolean => keepsHistory(node) || traitsOf(node)?.isIncremental === true;

/** An incremental table starts as a copy of production's, so a run computes only what the change makes stale. */
async function preparation(
  production: Workspace,
  name: string,
  nodes: readonly ProjectNode[],
  discards: (node: ProjectNode) => boolean,
): Promise<Plan> {
  refuseAttached(production, nodes);
  const [session, entries] = [await openSession(production, {}), await listEnvironments(production)];
  const { backend } = session;
  if (nodes.length === 0)
    production.emit({
      kind: "note",
      message: "No selected model differs from production's, or rests on one that does.",
    });
  const lastRun = new Date(production.startedAt).toISOString();
  const { created = lastRun, holdings: held = [], left = [] } = entries.find((each) => each.name === name) ?? {};
  const holdings = new Map(held.map((each) => [each.node, each]));
  const moves = (await movesOf(session)).filter(isMove);
  const transfers: Step[] = [];
  for (const node of nodes.filter((each) => !isEphemeral(each))) {
    // One that was dropped is copied again. Built from nothing, it would lack production's history.
    const holding = holdings.get(node.name);
    if (holding && tableKey(holding.table) === tableKey(node.table) && (await backend.describe(node.table))) continue;
    for (const former of (node.kind === "model" && node.renamedFrom) || []) holdings.delete(former.name);
    const from = storedAt(moves, production.compiler.node(node.name));
    if (isIncremental(node)) transfers.push(...(await transferOf(session, node, from, node.table)));
    holdings.set(node.name, {
      node: node.name,
      table: node.table,
      base: keepsHistory(node) ? await rowsDigest(backend, from) : undefined,
    });
  }
  const marked = [...holdings.values()].map((each) =>
    nodes.some((node) => node.name === each.node && discards(node)) ? { ...each, discarded: true } : each,
  );
  const others = entries.filter((each) => each.name !== name);
  const kept = new Set(marked.map(({ table }) => tableKey(table)));
  const behind = [...left, ...held.map(({ table }) => table)].filter((table) => !kept.has(tableKey(table)));
  const entry = { name, created, lastRun, holdings: marked, ...(behind.length > 0 && { left: behind }) };
  return [...transfers, listing(production, [...others, entry])];
}

export async function openEnvironment(production: Workspace, typed: string, mayBeNew: boolean): Promise<Workspace> {
  const { project, graph } = production;
  const name = environmentName(typed);
  const entries = await listEnvironments(production);
  const entry = mayBeNew ? entries.find((each) => each.name === name) : entryNamed(production, entries, name);
  const changed = [...(await builtStates(production, project.nodes))].flatMap(([node, built]) =>
    built === "wholly" ? [] : node,
  );
  const held = (entry?.holdings ?? []).map(({ node }) => node);
  const members = descendants(graph, [...changed, ...held]);
  const ws = production.variant(
    project.nodes.map((node) =>
      node.kind !== "source" && members.has(node.name)
        ? movedTo(node, { ...node.table, schema: `${node.table.schema}__env_${name}` })
        : node,
    ),
  );
  return {
    ...ws,
    environment: {
      name,
      production,
      members,
      held,
      preparation: (nodes, discards) => preparation(production, name, nodes, discards),
    },
  };
}
