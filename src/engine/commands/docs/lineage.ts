/** The column lineage that the site carries. */
import type { ColumnEdge } from "../../../core/algebra/column-graph.js";
import { IngotError } from "../../../core/diagnostic.js";
import { ancestors, descendants } from "../../../core/graph.js";
import { hasTemplates } from "../../../core/model/strategy.js";
import type { Site } from "../../../site/data.js";
import { pack } from "../../../site/lineage.js";
import type { Workspace } from "../../workspace.js";
import { edgesInto } from "../lineage.js";
import { orProblem } from "./catalog.js";

/** Reads templates as `ingot lineage` does: by their SQL, and not by what the target holds of them. */
export const asWritten = (ws: Workspace): Workspace =>
  hasTemplates(ws.project) ? ws.variant(ws.project.nodes, { asWritten: true }) : ws;

/** A column's way leads through models that have no page, so all that lies before or after a page is traced. */
export async function lineageAround(
  ws: Workspace,
  pages: readonly string[],
): Promise<Pick<Site, "lineage" | "untraced">> {
  const { graph } = ws;
  const related = new Set([...ancestors(graph, pages), ...descendants(graph, pages)]);
  const steps: (readonly ColumnEdge[])[] = [];
  const untraced: Site["untraced"][number][] = [];
  for (const name of graph.order.filter((each) => related.has(each))) {
    const edges = await orProblem(ws, () => edgesInto(ws, name));
    if (edges instanceof IngotError) untraced.push({ name, inputs: graph.inputsOf(name) });
    else steps.push(edges);
  }
  return { lineage: pack(steps.flat()), untraced };
}
