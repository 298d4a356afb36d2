import { present } from "../../core/diagnostic.js";
import { selectNodes } from "../../core/selectors.js";
import { compareTargets } from "../../engine/commands/compare.js";
import { heldNodes } from "../../engine/commands/env/promote.js";
import type { Command } from "../command.js";
import { comparisonResult } from "../render/comparison.js";

/** `diff --env`. */
export const command: Command<"diff"> = async ({ flags, open }) => {
  const ws = await open("read");
  const { name, production } = present(ws.environment, "environment");
  const selected = selectNodes(ws.project, ws.graph, flags);
  const nodes = heldNodes(ws).filter((node) => selected.includes(node.name));
  return comparisonResult(await compareTargets(production, ws, { nodes }), ["production", name]);
};
