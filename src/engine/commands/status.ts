/** What is fresh, stale and missing: a dry run, read as a report. */

import { withHiddenReads } from "../../compiler/hidden-reads.js";
import { type Diagnostic, warning } from "../../core/diagnostic.js";
import { ancestors } from "../../core/graph.js";
import { maintainerOf } from "../../core/maintain/table.js";
import { type Selection, selectNodes } from "../../core/selectors.js";
import type { Window } from "../../core/time.js";
import { type Grain, type Instant, partitionAt } from "../../core/time.js";
import type { Workspace } from "../workspace.js";
import { agesOf, type FreshnessResult } from "./freshness.js";
import { partitionsHeld } from "./partitions-held.js";
import { type NodeResult, type Reason, reasonsOf } from "./run/report.js";
import { run } from "./run/run.js";

export type Freshness = "fresh" | "stale" | "missing";

export interface ModelStatus {
  readonly name: string;
  /** "untracked" is a model of another tool's strategy, which runs whenever it is asked to. */
  readonly status: Freshness | "untracked" | "unknown";
  readonly grain?: Grain | undefined;
  /** Oldest first; none for a table or view that is built whole. */
  readonly partitions: readonly { readonly start: Instant; readonly status: Freshness }[];
  readonly reasons: readonly Reason[];
  /** They count as fresh, and are never computed again, because their source rows have expired. */
  readonly kept: readonly Window[];
}

export interface StatusOptions extends Selection {
  readonly since?: Instant | undefined;
  readonly until?: Instant | undefined;
  readonly rescan?: boolean | undefined;
  readonly allowDowngrade?: boolean | undefined;
}

const freshnessOf = (causes: readonly { readonly kind: string }[]): Freshness =>
  causes.length === 0 ? "fresh" : causes.some(({ kind }) => kind === "missing") ? "missing" : "stale";

const isWithin = ({ since = -Infinity, until = Infinity }: StatusOptions, start: Instant, grain: Grain): boolean =>
  start < until && partitionAt(start, grain).end > since;

function statusOf(ws: Workspace, node: NodeResult, options: StatusOptions): ModelStatus {
  const { name, causes = [] } = node;
  const grain = node.partitions?.grain;
  const statuses = node.partitions?.statuses.filter(({ start }) => isWithin(options, start, grain ?? "day")) ?? [];
  const partitions = statuses.map((partition) => ({ start: partition.start, status: freshnessOf(partition.causes) }));
  const reasons = reasonsOf({ causes, partitions: grain && { grain, statuses } }, false);
  const of = ws.compiler.node(name);
  const status = (): ModelStatus["status"] => {
    if (node.status === "failed" || node.status === "skipped") return "unknown";
    if (of.kind === "model" && !maintainerOf(of).isDerived) return "untracked";
    const isNarrowed = statuses.length < (node.partitions?.statuses.length ?? 0);
    if (node.status === "fresh" || (isNarrowed && reasons.length === 0)) return "fresh";
    return reasons.length > 0 &&
      reasons.every(({ cause }) => cause.kind === "missing") &&
      partitions.every((each) => each.status === "missing")
      ? "missing"
      : "stale";
  };
  return { name, status: status(), grain, partitions, reasons, kept: node.kept ?? [] };
}

/** Another tool's table is fresh or stale as a whole, so each partition that has rows is as the table is. */
async function withPartitionsHeld(ws: Workspace, model: ModelStatus, options: StatusOptions): Promise<ModelStatus> {
  const node = ws.compiler.node(model.name);
  const held = model.status === "unknown" ? [] : await partitionsHeld(ws, node);
  const grain = node.clock?.grain;
  if (!grain || held.length === 0) return model;
  const partitions = held
    .filter(({ start }) => isWithin(options, start, grain))
    .map(({ start, hasRows }) => ({
      start,
      status: !hasRows ? ("missing" as const) : model.status === "stale" ? model.status : ("fresh" as const),
    }));
  return { ...model, grain, partitions };
}

export async function status(
  ws: Workspace,
  options: StatusOptions = {},
): Promise<{ readonly models: readonly ModelStatus[]; readonly diagnostics: readonly Diagnostic[] }> {
  const shown = new Set(selectNodes(ws.project, ws.graph, options));
  // A model is stale when something that it rests on is, so its ancestors are judged too.
  const select = [...ancestors((await withHiddenReads(ws)).graph, shown)];
  const { rescan, allowDowngrade } = options;
  const { nodes, diagnostics } = await run(ws, {
    names: select,
    dryRun: true,
    rescan,
    allowDowngrade,
    only: () => true,
  });
  const models = nodes.filter(({ name }) => shown.has(name)).map((node) => statusOf(ws, node, options));
  return { models: await Promise.all(models.map((model) => withPartitionsHeld(ws, model, options))), diagnostics };
}

export interface StatusResult {
  readonly models: readonly ModelStatus[];
  /** Of the sources with a `freshness` that are selected, or that a selected model rests on. */
  readonly sources: readonly FreshnessResult[];
  readonly diagnostics: readonly Diagnostic[];
}

/** A model of a source that has stopped arriving is fresh, so the ages of the sources belong to the answer. */
export async function statusWithAges(ws: Workspace, options: StatusOptions = {}): Promise<StatusResult> {
  const { models, diagnostics } = await status(ws, options);
  const names = ancestors((await withHiddenReads(ws)).graph, selectNodes(ws.project, ws.graph, options));
  const sources = await agesOf(
    { ...ws, emit: () => {} },
    ws.graph.order.filter((name) => names.has(name)),
  );
  // Only a limit that is known to be passed fails the command.
  const found = sources.flatMap((each) =>
    each.status === "failed" ? each.diagnostics : each.diagnostics.map(warning),
  );
  return { models, sources, diagnostics: [...diagnostics, ...found] };
}
