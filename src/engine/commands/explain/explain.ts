/** What each model reads, the clauses that prove it, and what is taken on trust. */

import { NEEDS_INPUTS } from "../../../compiler/compiled.js";
import { type Diagnostic, hasCode, isError, type Span, warning } from "../../../core/diagnostic.js";
import { formatInterval } from "../../../core/interval.js";
import type { Decomposition } from "../../../core/maintain/partials/partials.js";
import { maintainerOf } from "../../../core/maintain/table.js";
import type { Model, ProjectNode } from "../../../core/model/project.js";
import type { Analysis } from "../../../core/reach/analysis.js";
import { nodeNamed, type Selection, selectNodes } from "../../../core/selectors.js";
import type { Clock } from "../../../core/time.js";
import { maintenance } from "../../execute/compiled.js";
import type { Workspace } from "../../workspace.js";
import { inspect } from "../run/preflight.js";
import { type Bound, boundsOf } from "./bounds.js";
import { type Judged, judgeWindows, windowedMethod } from "./hand-set.js";
import { type Followings, followingsOf } from "./maintenance.js";

export interface Trusted {
  readonly kind: string;
  readonly says: string;
  readonly span: Span;
  /** What finds out that it does not hold. */
  readonly checkedBy: "run" | "verify" | "rescan";
}

/** How a model is kept up to date partition by partition. For key grain, these are the partitions of its partials. */
export interface Increments extends Pick<Analysis, "lateness" | "ordered"> {
  readonly clock: Clock;
  readonly bounds: readonly Bound[];
  readonly assumptions: readonly Trusted[];
}

export interface Explanation {
  readonly node: ProjectNode;
  /** As the graph has them. `increments` names what is behind a view instead. */
  readonly inputs: readonly string[];
  readonly increments?: Increments | undefined;
  readonly folding?: { readonly keys: readonly string[]; readonly parts: readonly Decomposition[] } | undefined;
  /** By input, with views seen through. */
  readonly maintenance?: Followings | undefined;
  /** For a model whose windows are set by hand. */
  readonly lookback?: Judged["lookback"];
  readonly diagnostics: readonly Diagnostic[];
}

export interface ExplainOptions extends Selection {
  /** One model, seed or source, in place of a selection of models. */
  readonly model?: string | undefined;
  readonly allowDowngrade?: boolean | undefined;
}

/** What a source's declaration lets a run skip when it looks for changes. */
export function promisesOf(node: ProjectNode | undefined): Trusted[] {
  if (node?.kind !== "source") return [];
  const { name, span, appendOnly, changesWithin } = node;
  const trusted = (kind: string, says: string): Trusted[] => [{ kind, says, span, checkedBy: "rescan" }];
  return [
    ...(appendOnly ? trusted("append-only", `rows of ${name} are added, and never changed or deleted`) : []),
    ...(changesWithin
      ? trusted(
          "changes-within",
          `${name} changes only within ${formatInterval(changesWithin)} of its newest partition`,
        )
      : []),
  ];
}

function incrementsOf(ws: Workspace, model: Model, clock: Clock, analysis: Analysis): Increments {
  const bounds = boundsOf(analysis, clock.grain);
  const used = analysis.assumptions.map(
    ({ kind, says, span, check }): Trusted => ({
      kind,
      says,
      span,
      checkedBy: check && maintainerOf(model).isDerived ? "run" : "verify",
    }),
  );
  const ignored = bounds
    .filter(({ input, bands }) => bands.length === 0 && model.assumptions.ignoreChanges.includes(input))
    .map(({ input }): Trusted => {
      const says = `changes in ${input} need not reach the partitions that are built`;
      return { kind: "ignore-changes", says, span: model.span, checkedBy: "verify" };
    });
  const promised = bounds.flatMap(({ input }) => promisesOf(ws.compiler.find(input)));
  const { lateness, ordered } = analysis;
  return { clock, bounds, lateness, ordered, assumptions: [...used, ...ignored, ...promised] };
}

type Derived = Partial<Omit<Explanation, "node" | "inputs">>;

async function derive(ws: Workspace, model: Model): Promise<Derived> {
  const { unit, partials } = await maintenance(ws, model);
  if (unit) {
    const folding = partials && { keys: partials.shownKeys?.map((key) => key.name) ?? [], parts: partials.parts };
    return { increments: incrementsOf(ws, model, unit.clock, unit.analysis), folding };
  }
  const method = windowedMethod(model);
  if (!method) return {};
  const { derived, lookback, warnings } = await judgeWindows(ws, model, method);
  const increments = derived && incrementsOf(ws, model, derived.clock, derived.analysis);
  return { increments, lookback, diagnostics: warnings };
}

export async function explainNode(ws: Workspace, node: ProjectNode, allowDowngrade = false): Promise<Explanation> {
  ws.signal?.throwIfAborted();
  const plain = { node, inputs: ws.graph.inputsOf(node.name), diagnostics: [] };
  if (node.kind !== "model") return plain;
  try {
    const findings = await inspect(ws, node, allowDowngrade);
    const derived: Derived = findings.some(isError)
      ? {}
      : { ...(await derive(ws, node)), maintenance: await followingsOf(ws, node) };
    return { ...plain, ...derived, diagnostics: [...findings, ...(derived.diagnostics ?? [])] };
  } catch (error) {
    if (!hasCode(error, NEEDS_INPUTS)) throw error;
    return { ...plain, diagnostics: error.diagnostics.map((each) => warning({ ...each, model: node.name })) };
  }
}

function chosen({ project, graph, compiler }: Workspace, options: ExplainOptions): ProjectNode[] {
  if (options.model === undefined)
    return selectNodes(project, graph, options)
      .map(compiler.node)
      .filter(({ kind }) => kind === "model");
  const node = nodeNamed(project, options.model, options.scope);
  return [node];
}

/** In execution order. A refusal is among its model's diagnostics. */
export async function explain(ws: Workspace, options: ExplainOptions = {}): Promise<Explanation[]> {
  const explanations: Explanation[] = [];
  for (const node of chosen(ws, options)) explanations.push(await explainNode(ws, node, options.allowDowngrade));
  return explanations;
}
