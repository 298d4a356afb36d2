/** Views that the target cannot store as views. */
import { abilitiesOf } from "../core/model/abilities.js";
import { type Model, originOf, type ProjectNode } from "../core/model/project.js";
import { isRemote } from "../core/relation.js";
import type { CompileContext } from "./context.js";

/**
 * The nodes, with `standIn` for each view whose stored definition would hold something that must not be in one.
 * `holds` says whether a model's own SQL does.
 */
export async function withTablesForViews(
  { project, graph }: Pick<CompileContext, "project" | "graph">,
  holds: (model: Model) => Promise<boolean>,
  standIn: (view: Model) => Model["strategy"],
): Promise<readonly ProjectNode[]> {
  const nodes = new Map(project.nodes.map((node) => [node.name, node]));
  // The models that pass it on to a reader that inlines them. A view with a clock also inlines views with none.
  const [ephemerals, plainViews] = [new Set<string>(), new Set<string>()];
  for (const name of graph.order) {
    const model = nodes.get(name);
    if (model?.kind !== "model") continue;
    const isView = model.strategy.kind === "view" || model.declaredAsView;
    if (!isView && model.strategy.kind !== "ephemeral") continue;
    const inputs = graph.inputsOf(name);
    const hasIt = inputs.some((input) => ephemerals.has(input)) || (await holds(model));
    const hasItExpanded = hasIt || inputs.some((input) => plainViews.has(input));
    if (hasItExpanded && !model.clock) plainViews.add(name);
    if (!isView) {
      if (hasIt) ephemerals.add(name);
    } else if (model.clock ? hasItExpanded : hasIt) {
      nodes.set(name, { ...model, strategy: standIn(model), declaredAsView: true });
    }
  }
  return [...nodes.values()];
}

/** A stored view cannot reach S3 or a connection, and the cache is no place for it to read. It is a table, kept by key. */
export async function withoutRemoteViews(
  ws: Pick<CompileContext, "project" | "graph">,
): Promise<readonly ProjectNode[]> {
  const { project, graph } = ws;
  const remote = new Set(
    project.nodes.flatMap((node) => {
      const origin = originOf(node);
      return origin && isRemote(origin) ? node.name : [];
    }),
  );
  if (remote.size === 0 || !abilitiesOf(project.target).isEmbedded) return project.nodes;
  return withTablesForViews(
    ws,
    async ({ name }) => graph.inputsOf(name).some((input) => remote.has(input)),
    ({ strategy, declaredAsView }) => (declaredAsView ? strategy : { kind: "table", refresh: "cheapest" }),
  );
}
