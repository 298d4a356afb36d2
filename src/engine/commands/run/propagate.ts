/** Carries windows along the graph: down from where data landed, or up from what a backfill needs. */

import { scansOf } from "../../../core/ir/walk.js";
import type { Asked } from "../../../core/maintain/situation.js";
import { maintainerOf } from "../../../core/maintain/table.js";
import type { Model } from "../../../core/model/project.js";
import { type Extent, type Reader, type Spread, spread, union } from "../../../core/plan/spread.js";
import { type Edge, edgesOf, readBy } from "../../../core/plan/unit.js";
import type { Reach } from "../../../core/reach/analysis.js";
import { type Window, widen } from "../../../core/time.js";
import { maintenance } from "../../execute/compiled.js";
import type { Workspace } from "../../workspace.js";

export interface Landing {
  readonly source: string;
  readonly window: Window;
}

export interface Propagated extends Spread {
  readonly asked: ReadonlyMap<string, Asked>;
}

/** A model that is not built by partition reads its inputs whole. A view's readers see through it, so it has no edges. */
async function edgesInto(ws: Workspace, model: Model): Promise<readonly Edge[]> {
  const { unit, partials } = await maintenance(ws, model);
  if (unit && !partials) return edgesOf(unit).filter(({ input }) => input !== model.name);
  const inputs =
    model.body.kind === "template"
      ? ws.graph.inputsOf(model.name)
      : scansOf(await ws.compiler.expanded(model.name)).map(({ input }) => input);
  return [...new Set(inputs)].map((input) => ({ input, reaches: [] }));
}

const askedOf = (extents: ReadonlyMap<string, Extent>, kind: "forced" | "backfill"): Map<string, Asked> =>
  new Map(
    [...extents].map(([name, extent]) => [name, extent === "all" ? { kind: "stale" } : { kind, windows: extent }]),
  );

/** A table that is rebuilt whole still changes only within its reach, and key grain folds only what changed. */
async function dirtyingEdges(ws: Workspace, model: Model): Promise<readonly Edge[]> {
  const { name, clock, assumptions } = model;
  const [{ partials }, { isDerived, isIncremental, stores }] = [await maintenance(ws, model), maintainerOf(model)];
  if (partials && !clock) return edgesOf(partials.unit);
  if (clock && model.body.kind === "sql" && isDerived && !isIncremental && stores !== "nothing") {
    const analysis = await ws.compiler.analysis(name);
    if (analysis.refusals.length === 0) return edgesOf({ analysis, ignored: assumptions.ignoreChanges });
  }
  return edgesInto(ws, model);
}

export const readerOf = async (ws: Workspace, model: Model): Promise<Reader<Reach>> => ({
  name: model.name,
  edges: await dirtyingEdges(ws, model),
});

/** `models` are in dependency order. The origins are not run again. */
export async function downstreamOf(
  ws: Workspace,
  models: readonly Model[],
  landings: readonly Landing[],
): Promise<Propagated> {
  const dirty = spread(
    await Promise.all(models.map((model) => readerOf(ws, model))),
    landings.map((landing) => ({ ...landing, clock: ws.compiler.node(landing.source).clock })),
  );
  return { ...dirty, asked: askedOf(dirty.extents, "forced") };
}

/** What each of `models` must hold for the window of `goals` to be built. */
export async function upstreamOf(
  ws: Workspace,
  models: readonly Model[],
  goals: readonly string[],
  window: Window,
): Promise<Map<string, Asked>> {
  const needed = new Map<string, Extent>(goals.map((name) => [name, [window]]));
  for (const model of models.toReversed()) {
    const wanted = needed.get(model.name);
    if (!wanted) continue;
    const own =
      wanted === "all" || !model.clock ? wanted : wanted.map((each) => widen(each, model.clock?.grain ?? "day"));
    const isOrdered = (await maintenance(ws, model)).unit?.analysis.ordered;
    // An ordered model's partition rests on all the earlier ones.
    const extent = isOrdered && !goals.includes(model.name) ? "all" : own;
    needed.set(model.name, extent);
    for (const edge of await edgesInto(ws, model)) {
      needed.set(
        edge.input,
        union(needed.get(edge.input), extent === "all" || !edge.clock ? "all" : readBy(edge, extent)),
      );
    }
  }
  return askedOf(needed, "backfill");
}
