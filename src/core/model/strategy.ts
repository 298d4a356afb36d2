/** How a node is declared to be built, in one word. */
import type { Project, ProjectNode } from "./project.js";

export function strategyOf(node: ProjectNode): string {
  if (node.kind === "source") return node.files?.format ?? node.foreign?.system ?? "table";
  if (node.kind === "seed") return node.ephemeral ? "ephemeral" : "table";
  return node.strategy.kind === "load" ? node.strategy.method.kind : node.strategy.kind;
}

/** A plain table, which follows the changed rows of its inputs and logs its own. */
export const isKeptByKey = (node: ProjectNode | undefined): boolean =>
  node?.kind === "model" &&
  node.strategy.kind === "table" &&
  (node.body.kind === "template" || node.strategy.refresh !== undefined);

/** Its models are another tool's templates, which name tables directly. */
export const hasTemplates = ({ format }: Pick<Project, "format">): boolean => format === "dbt" || format === "bruin";
