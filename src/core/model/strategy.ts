/** How a node is declared to be built, in one word. */
import type { ProjectNode } from "./project.js";

export function strategyOf(node: ProjectNode): string {
  if (node.kind === "source") return node.files?.format ?? "table";
  if (node.kind === "seed") return node.ephemeral ? "ephemeral" : "table";
  return node.strategy.kind === "load" ? node.strategy.method.kind : node.strategy.kind;
}
