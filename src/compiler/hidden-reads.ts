/** Adds to the project's graph what only the target can tell: the models that are read through its views and macros. */

import { failure, IngotError } from "../core/diagnostic.js";
import { descendants, type Graph, graphOf } from "../core/graph.js";
import { originOf, type ProjectNode } from "../core/model/project.js";
import type { TableName } from "../core/relation.js";
import { noReads, type Reads } from "../core/resolve/reads.js";
import { follower, readsOfTable } from "./behind.js";
import { isEphemeral } from "./compiler.js";
import type { CompileContext } from "./context.js";
import { namesOf } from "./names.js";

type Edges = ReadonlyMap<string, readonly string[]>;

const isStored = (node: ProjectNode): boolean => node.kind !== "source" && !isEphemeral(node);

function withEdges({ graph, compiler }: CompileContext, hidden: Edges): Graph {
  const inputsOf = (name: string): string[] => [...new Set([...graph.inputsOf(name), ...(hidden.get(name) ?? [])])];
  const extended = graphOf(new Map(graph.order.map((name) => [name, inputsOf(name)])));
  if (!("cycle" in extended)) return extended;
  const { cycle } = extended;
  const reader = cycle.find((name, at) => hidden.get(name)?.includes(cycle[(at + 1) % cycle.length] ?? "")) ?? "";
  throw failure({
    code: "cycle",
    span: compiler.node(reader).span,
    message: `These read each other in a circle: ${[...cycle, cycle[0]].join(" -> ")}. ${reader} does so through a view, a macro or query_table.`,
    help: "Remove one of these reads, or rename the model if the table of its name is not meant to be its own.",
  });
}

/** The target's views and macros go on naming production's tables. */
function refuseInEnvironment({ environment, graph, compiler }: CompileContext, hidden: Edges): void {
  if (!environment) return;
  for (const [name, inputs] of hidden) {
    const input = inputs.find((each) => environment.members.has(each));
    if (!input || ![name, ...graph.readersOf(name)].some((each) => environment.members.has(each))) continue;
    throw failure({
      code: "hidden-read",
      span: compiler.node(name).span,
      message: `${name} reads ${input} through a view, a macro or query_table, which would give production's rows and not those of ${environment.name}.`,
      help: `Read ${input} by its address, or promote it first.`,
    });
  }
}

/** The target is opened only if some SQL names a table, a source or a function that it holds. */
export async function withHiddenReads<Context extends CompileContext>(ws: Context): Promise<Context> {
  const { project, graph, compiler } = ws;
  const names = namesOf(project);
  const stored = new Map(
    project.nodes.filter(isStored).map((node) => [names.keyOf(node.usualTable ?? node.table), node]),
  );
  const nodeAt = (table: TableName): ProjectNode | undefined => stored.get(names.keyOf(table));
  const follow = follower(ws, (table) => nodeAt(table) !== undefined);

  function outsideReads(node: ProjectNode): Reads {
    if (node.kind !== "source") return graph.outside.get(node.name) ?? noReads;
    const isRead = graph.readersOf(node.name).some((reader) => graph.outside.has(reader));
    return isRead && !originOf(node) && !nodeAt(node.table) ? readsOfTable(node.table) : noReads;
  }

  const found = await Promise.all(
    project.nodes.map(async (node) => ({ name: node.name, ...(await follow(outsideReads(node))) })),
  ).catch(async (error: unknown) => {
    // A target that cannot be opened is reported by each model that needs it.
    const isClosed = error instanceof IngotError && (await ws.backend().catch((cause) => cause)) === error;
    if (isClosed) return [];
    throw error;
  });
  // A target that is only described has no views to look into, so its description has told these already.
  const told = (name: string): readonly string[] => ws.described?.hiddenInputs.get(name) ?? [];
  const hidden = new Map(
    found.map(({ name, tables }) => [name, [...told(name), ...tables.flatMap((table) => nodeAt(table)?.name ?? [])]]),
  );
  const computing = found.filter(({ isComputed }) => isComputed).map(({ name }) => name);
  if (computing.length === 0 && [...hidden.values()].every((inputs) => inputs.length === 0)) return ws;
  refuseInEnvironment(ws, hidden);

  // What computes a table's name may read any, so it waits for all that can be built before it.
  const later = descendants(withEdges(ws, hidden), computing);
  const earlier = [...stored.values()].map(({ name }) => name).filter((name) => !later.has(name));
  for (const name of computing) hidden.set(name, [...(hidden.get(name) ?? []), ...earlier]);
  for (const [name, inputs] of hidden) compiler.hiddenInputs.set(name, inputs);
  return { ...ws, graph: { ...withEdges(ws, hidden), outside: graph.outside } };
}
