import { resolve } from "node:path";
import { initProject } from "../../engine/commands/init.js";
import type { Command } from "../command.js";
import { printable } from "../render/text.js";

export const command: Command<"init"> = async ({ args, flags, cwd }) => {
  const root = resolve(cwd, flags.projectDir ?? "", args.dir ?? "");
  const files = await initProject(root);
  const steps = ["ingot build", 'ingot query "FROM weekly_trend ORDER BY order_date"', "ingot explain weekly_trend"];
  const listed = (lines: readonly string[]): string => lines.map((line) => `\n  ${line}`).join("");
  return {
    json: { root, files },
    text: `Wrote a project in ${printable(root)}:${listed(files)}\n\nNext, in that folder:${listed(steps)}`,
  };
};
