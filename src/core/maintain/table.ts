/** Which maintainer keeps which model. A new kind of maintenance is one file, and one row here. */

import { IngotError } from "../diagnostic.js";
import type { Graph } from "../graph.js";
import { gathersHistory } from "../model/history.js";
import type { Model, ProjectNode } from "../model/project.js";
import { isKeptByKey } from "../model/strategy.js";
import { stateKey } from "../state/keys.js";
import { annotating } from "./annotations.js";
import { byCheckpoints } from "./checkpoint.js";
import { asComponents } from "./components.js";
import { tellingDropped } from "./dropped.js";
import { byKey } from "./keys/maintainer.js";
import { byGathering, byLoad } from "./load/maintainer.js";
import type { Buildable, Maintainer, Maintenance } from "./maintainer.js";
import { byPartials } from "./partials/maintainer.js";
import { byPartitions } from "./partitions/maintainer.js";
import { asSeed } from "./seed.js";
import type { Compiled, Declined } from "./situation.js";
import { rememberedLoad } from "./templates/remembered.js";
import { asTemplateTable } from "./templates/table.js";
import { asTemplateView } from "./templates/view.js";
import { asView } from "./view.js";
import { asWhole, wholeMaintenance } from "./whole.js";

/** Its readers inline it. */
const inlined: Maintainer = {
  method: "view",
  stores: "nothing",
  isDerived: true,
  passesOnExpiry: true,
  prepare: async () => ({
    method: "view",
    codes: async () => [],
    async *plan() {
      yield [];
      return { work: { status: "fresh" } };
    },
  }),
};

/** The first row that fits counts. A model that none fits is rebuilt whole. */
const maintainers: readonly (readonly [(model: Model) => boolean, Maintainer])[] = [
  [({ strategy }) => strategy.kind === "ephemeral", inlined],
  [gathersHistory, byGathering],
  [({ strategy }) => strategy.kind === "load", byLoad],
  [({ strategy, body }) => body.kind === "template" && strategy.kind === "view", asTemplateView],
  [({ body }) => body.kind === "template", asTemplateTable],
  [({ strategy }) => strategy.kind === "view", asView],
  [({ strategy }) => strategy.kind === "key", byPartials],
  [({ strategy }) => strategy.kind === "partition", byPartitions],
  [({ derivation }) => derivation?.kind === "components", asComponents],
  [({ derivation }) => derivation?.kind === "checkpointed", byCheckpoints],
  [isKeptByKey, byKey],
];

export const allMaintainers: readonly Maintainer[] = maintainers.map(([, maintainer]) => maintainer);

export function maintainerOf(node: Buildable): Maintainer {
  if (node.kind === "seed") return node.ephemeral ? inlined : asSeed;
  return maintainers.find(([fits]) => fits(node))?.[1] ?? asWhole;
}

/** Undefined for a source. */
export const traitsOf = (node: ProjectNode | undefined): Maintainer | undefined =>
  node && node.kind !== "source" ? maintainerOf(node) : undefined;

/** What any kind of node may need besides its rows. */
function withTrimmings({ project }: Compiled, node: Buildable, maintenance: Maintenance): Maintenance {
  const isRecorded = maintainerOf(node).recordKey === stateKey;
  const planned: Maintenance["plan"] = (situation) =>
    isRecorded ? tellingDropped(node.table, situation, maintenance.plan(situation)) : maintenance.plan(situation);
  const annotated: Maintenance["plan"] = (situation) => annotating(node, situation, planned(situation));
  const isRemembered = node.kind === "model" && node.body.kind === "template" && node.strategy.kind === "load";
  return {
    ...maintenance,
    plan: isRemembered ? (situation) => rememberedLoad(project, node, annotated, situation) : annotated,
  };
}

/** With the refusals of its own maintainer, where that has declined and the model is to be rebuilt whole. */
export async function maintenanceOf(
  compiled: Compiled,
  node: Buildable,
): Promise<Maintenance & { readonly declined?: Declined }> {
  const prepared = await maintainerOf(node).prepare(compiled, node);
  if (!("refusals" in prepared)) return withTrimmings(compiled, node, prepared);
  if (node.kind === "seed") throw new IngotError(prepared.refusals);
  return { ...wholeMaintenance(compiled, node), declined: prepared };
}

/** The names, and all that is read through those of them that are views or inlined. */
export function seenThrough(graph: Graph, node: (name: string) => ProjectNode, names: Iterable<string>): Set<string> {
  const seen = new Set(names);
  for (const name of seen) {
    if ((traitsOf(node(name))?.stores ?? "table") !== "table")
      for (const input of graph.inputsOf(name)) seen.add(input);
  }
  return seen;
}

/** The tables that are kept by key and read this node, also through views. */
export function followersOf(graph: Graph, node: (name: string) => ProjectNode, name: string): ProjectNode[] {
  const readers = new Set(graph.readersOf(name));
  for (const reader of readers)
    if (traitsOf(node(reader))?.stores !== "table") for (const next of graph.readersOf(reader)) readers.add(next);
  return [...readers].map(node).filter(isKeptByKey);
}
