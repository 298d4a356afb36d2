/** How the project's models differ from the tables that were built from them, and what a run would do about it. */

import { withHiddenReads } from "../../../compiler/hidden-reads.js";
import { IngotError } from "../../../core/diagnostic.js";
import { ancestors, descendants } from "../../../core/graph.js";
import type { Buildable } from "../../../core/maintain/maintainer.js";
import { tableKey } from "../../../core/relation.js";
import { type Selection, selectNodes } from "../../../core/selectors.js";
import { historyIn } from "../../safety/history.js";
import { unownedTables } from "../../safety/orphans.js";
import { type Session, sessionFor } from "../../state/session.js";
import type { Workspace } from "../../workspace.js";
import { effectsOf } from "./effects.js";
import { foresee } from "./foresee.js";
import { compared, riskOfSources, spelled } from "./model.js";
import { type DiffResult, isEdited, type ModelDiff, type Removed } from "./result.js";

async function removedTables(session: Session): Promise<Removed[]> {
  // The table of a model that has become ephemeral is that model's change.
  const known = new Set(session.ws.project.nodes.map(({ table }) => tableKey(table)));
  const left = (await unownedTables(session)).filter(({ table, isGone }) => !isGone && !known.has(tableKey(table)));
  const removed = left.map(async ({ table }) => ({
    table,
    statements: await spelled(session, [{ kind: "drop", table }]),
    history: (await historyIn(session, table))?.rows,
  }));
  return Promise.all(removed);
}

/** Its own edits are known all the same, but not what the rows of such a source do to it. */
async function withUndescribed(session: Session, node: Buildable, own: ModelDiff): Promise<ModelDiff> {
  const { graph, described } = session.ws;
  if (!described || own.status === "new") return own;
  const upstream = ancestors(graph, [node.name]);
  const sources = [...described.unseenSources].filter((name) => upstream.has(name));
  if (sources.length === 0) return own;
  const risk = [own.risk, await riskOfSources(session, { ...node, table: own.moved?.from ?? node.table }, sources)];
  return {
    ...own,
    status: own.status === "unchanged" ? "unknown" : own.status,
    restsOnUndescribed: true,
    risk: risk.filter(Boolean).join(" ") || undefined,
  };
}

/** Rows that arrived in a source are no change: `status` shows what those make stale. */
export async function diff(opened: Workspace, selection: Selection = {}): Promise<DiffResult> {
  const ws = await withHiddenReads(opened);
  const { graph, project, compiler } = ws;
  const selected = new Set(selectNodes(project, graph, selection));
  const names = ancestors(graph, descendants(graph, selected));
  const { nodes: results, diagnostics: told, refusals, consent } = await foresee(ws, [...names]);
  const nodes = graph.order.filter((name) => names.has(name)).map(compiler.node);
  const session = await sessionFor(ws, { ...consent, dryRun: true }, nodes);
  const [planned, diagnostics] = [new Map(results.map((result) => [result.name, result])), [...told]];

  const affected = new Set<string>();
  const diffs: ModelDiff[] = [];
  for (const node of nodes) {
    const { name, kind } = node;
    const isDownstream = graph.inputsOf(name).some((input) => affected.has(input));
    if (isDownstream) affected.add(name);
    if (kind === "source" || !(selected.has(name) || isDownstream)) continue;
    const result = planned.get(name);
    const found = await compared(session, node, { planned: result, isDownstream }).catch((error: unknown) => {
      if (!(error instanceof IngotError) || ws.signal?.aborted) throw error;
      diagnostics.push(...error.diagnostics);
      return { status: "unknown" } as const;
    });
    if (!found) continue;
    const own = await withUndescribed(session, node, { name, kind, columns: [], needs: [], ...found });
    if (isEdited(own)) affected.add(name);
    const needs = [...refusals.filter(({ model }) => model === name), ...own.needs];
    diffs.push({
      ...own,
      needs,
      work: affected.has(name) && !own.restsOnUndescribed && result?.status === "ran" ? result : undefined,
    });
  }

  const effects = await effectsOf(
    session,
    diffs.filter(({ name }) => affected.has(name)),
  );
  const isShown = ({ name, work, needs, restsOnUndescribed }: ModelDiff): boolean =>
    selected.has(name) || restsOnUndescribed || work !== undefined || needs.length > 0;
  const models = diffs.filter(isShown).map((each) => ({ ...each, effect: effects.get(each.name) }));
  return { models, removed: selection.select?.length ? [] : await removedTables(session), diagnostics };
}
