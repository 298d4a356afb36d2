import { selectNodes } from "../../core/selectors.js";
import { compareTargets } from "../../engine/commands/compare.js";
import type { Command } from "../command.js";
import { comparisonResult } from "../render/comparison.js";

export const command: Command<"compare"> = async ({ args, flags, open }) => {
  const targets = [args.left, args.right] as const;
  const [a, b] = [await open("read", { target: args.left }), await open("read", { target: args.right })];
  const nodes = selectNodes(a.project, a.graph, flags)
    .map((name) => a.compiler.node(name))
    .filter(({ kind }) => kind !== "source" || flags.select.length > 0);
  return comparisonResult(await compareTargets(a, b, { nodes, jobs: flags.jobs }), targets);
};
