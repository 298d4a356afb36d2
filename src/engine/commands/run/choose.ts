/** What a run is asked for, and which nodes that comes to. */

import { ancestors, descendants } from "../../../core/graph.js";
import { isSeedFresh } from "../../../core/maintain/seed.js";
import { seenThrough } from "../../../core/maintain/table.js";
import { isSnapshot } from "../../../core/model/history.js";
import type { Model, ProjectNode, Seed } from "../../../core/model/project.js";
import { nodeNamed, type Selection, selectNodes } from "../../../core/selectors.js";
import type { Gate } from "../../checks/gates.js";
import { compiledOf } from "../../execute/compiled.js";
import { sessionFor, type WriteOptions } from "../../state/session.js";
import type { Workspace } from "../../workspace.js";
import type { Landing } from "./propagate.js";

export interface RunOptions extends Selection, WriteOptions {
  /** @internal Exact names, in place of selectors. */
  readonly names?: readonly string[] | undefined;
  /** @internal Which of the selected nodes are built. By default, models that are not dbt snapshots. */
  readonly only?: ((node: ProjectNode) => boolean) | undefined;
  /** Builds what is not fresh in `window`, and in the slices of upstream models that it reads. */
  readonly backfill?: boolean | undefined;
  /** Builds just what these periods dirty. */
  readonly landed?: readonly Landing[] | undefined;
  readonly jobs?: number | undefined;
  /** @internal */
  readonly gates?: readonly Gate[] | undefined;
  /** @internal For the run's manifest. */
  readonly command?: string | undefined;
}

const isRunModel = (node: ProjectNode): boolean => node.kind === "model" && !isSnapshot(node);
export interface Chosen {
  readonly goals: readonly string[];
  readonly landings: readonly Landing[] | undefined;
  readonly nodes: readonly (Model | Seed)[];
}

function selected({ project, graph, compiler, environment }: Workspace, options: RunOptions): Chosen {
  const landings = options.landed?.map(({ source, window }) => {
    const node = nodeNamed(project, source, options.scope);
    return { source: node.name, window };
  });
  const goals = options.names ?? selectNodes(project, graph, options);
  const allowed = new Set(options.backfill ? selectNodes(project, graph, { ...options, select: [] }) : goals);
  const reached = landings
    ? descendants(
        graph,
        landings.flatMap(({ source }) => graph.readersOf(source)),
      )
    : options.backfill
      ? ancestors(graph, goals)
      : allowed;
  const nodes = graph.order
    .filter((name) => allowed.has(name) && reached.has(name))
    .map(compiler.node)
    .filter((node) => node.kind !== "source")
    .filter((node) => environment?.members.has(node.name) ?? true)
    // An environment's readers cannot fall back on production's copy of a seed that changed.
    .filter((node) => (options.only ?? isRunModel)(node) || (environment && node.kind === "seed"))
    .filter((node) => !(node.kind === "seed" && node.ephemeral));
  return { goals, landings, nodes };
}

/** A seed is an input like a source: a model that reads an edited one gets the new rows, selected or not. */
async function withEditedSeeds(ws: Workspace, options: RunOptions, chosen: Chosen): Promise<Chosen> {
  const { project, graph, compiler, environment } = ws;
  if (project.format === "dbt" || project.format === "bruin") return chosen;
  const names = new Set(chosen.nodes.map(({ name }) => name));
  const seeds = [...ancestors(graph, names)]
    .filter((name) => !names.has(name) && (environment?.members.has(name) ?? true))
    .map(compiler.node)
    .filter((node): node is Seed => node.kind === "seed" && !node.ephemeral);
  if (seeds.length === 0) return chosen;
  const { store } = await sessionFor(ws, {}, seeds);
  const allowed = new Set(selectNodes(project, graph, { ...options, select: [] }));
  // A file that cannot be read is reported where the seed is compiled.
  for (const seed of seeds)
    if (allowed.has(seed.name) && !(await isSeedFresh(compiledOf(ws), store, seed).catch(() => false)))
      names.add(seed.name);
  const nodes = graph.order.filter((name) => names.has(name)).map(compiler.node);
  return { ...chosen, nodes: nodes.filter((node) => node.kind !== "source") };
}

/** A view shows its inputs as they are now. So one that is stored as a table is run with its readers, selected or not. */
function withStoredViews(
  { project, graph, compiler, environment }: Workspace,
  options: RunOptions,
  chosen: Chosen,
): Chosen {
  const isStoredView = (node: ProjectNode): node is Model => node.kind === "model" && node.declaredAsView === true;
  if (project.format === "dbt" || project.format === "bruin" || !project.nodes.some(isStoredView)) return chosen;
  const asDeclared = (node: ProjectNode): ProjectNode =>
    isStoredView(node) ? { ...node, strategy: { kind: "view" } } : node;
  const inputs = chosen.nodes.flatMap(({ name }) => graph.inputsOf(name));
  const read = seenThrough(graph, (name) => asDeclared(compiler.node(name)), inputs);
  const allowed = new Set(selectNodes(project, graph, { ...options, select: [] }));
  const isWanted = (name: string): boolean =>
    read.has(name) && allowed.has(name) && (environment?.members.has(name) ?? true);
  const views = project.nodes.filter(isStoredView).filter(({ name }) => isWanted(name));
  const nodes = new Map([...chosen.nodes, ...views].map((node) => [node.name, node]));
  return { ...chosen, nodes: graph.order.flatMap((name) => nodes.get(name) ?? []) };
}

export const choose = (ws: Workspace, options: RunOptions): Promise<Chosen> =>
  withEditedSeeds(ws, options, withStoredViews(ws, options, selected(ws, options)));
