/** How the project's models differ from the tables that were built from them, and what a run would do about it. */

import { withHiddenReads } from "../../../compiler/hidden-reads.js";
import { IngotError } from "../../../core/diagnostic.js";
import { ancestors, descendants } from "../../../core/graph.js";
import { type TableName, tableKey } from "../../../core/relation.js";
import { type Selection, selectNodes } from "../../../core/selectors.js";
import { historiesIn, rowsOf } from "../../safety/history.js";
import { unownedTables } from "../../safety/orphans.js";
import { type Session, sessionFor } from "../../state/session.js";
import type { Workspace } from "../../workspace.js";
import { effectsOf } from "./effects.js";
import { foresee } from "./foresee.js";
import { compared, spelled } from "./model.js";
import { type DiffResult, isEdited, type ModelDiff, type Removed } from "./result.js";

async function historyOf(session: Session, table: TableName): Promise<string | undefined> {
  for (const history of await historiesIn(session, table)) {
    const rows = await rowsOf(session, { table }, history);
    if (rows) return rows;
  }
  return undefined;
}

async function removedTables(session: Session): Promise<Removed[]> {
  // The table of a model that has become ephemeral is that model's change.
  const known = new Set(session.ws.project.nodes.map(({ table }) => tableKey(table)));
  const left = (await unownedTables(session)).filter(({ table, isGone }) => !isGone && !known.has(tableKey(table)));
  const removed = left.map(async ({ table }) => ({
    table,
    statements: await spelled(session, [{ kind: "drop", table }]),
    history: await historyOf(session, table),
  }));
  return Promise.all(removed);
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
    const own: ModelDiff = { name, kind, columns: [], needs: [], ...found };
    if (isEdited(own)) affected.add(name);
    const needs = [...refusals.filter(({ model }) => model === name), ...own.needs];
    diffs.push({ ...own, needs, work: affected.has(name) && result?.status === "ran" ? result : undefined });
  }

  const effects = await effectsOf(
    session,
    diffs.filter(({ name }) => affected.has(name)),
  );
  const isShown = ({ name, work, needs }: ModelDiff): boolean =>
    selected.has(name) || work !== undefined || needs.length > 0;
  const models = diffs.filter(isShown).map((each) => ({
    ...each,
    ...(!selected.has(each.name) && { status: "unchanged" as const }),
    effect: effects.get(each.name),
  }));
  return { models, removed: selection.select?.length ? [] : await removedTables(session), diagnostics };
}
