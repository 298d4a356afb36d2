import { counted } from "../../core/counted.js";
import { selectNodes } from "../../core/selectors.js";
import { checkPortable } from "../../engine/commands/portable.js";
import type { Command } from "../command.js";

/** `check --portable`. */
export const command: Command<"check"> = async ({ flags, open }) => {
  const ws = await open("read", { offline: true });
  const selected = selectNodes(ws.project, ws.graph, flags);
  const { nodes, findings } = await checkPortable(ws, selected, flags.select.length > 0 ? [] : ws.project.checks);
  const portable = nodes.filter((node) => node.portable).length;
  return {
    json: { portable: findings.length === 0, engine: flags.portable, models: nodes },
    text: `Portable to Spark: ${portable} of ${nodes.length} models, seeds and sources. ${counted(findings.length, "finding")}.`,
    diagnostics: findings,
  };
};
