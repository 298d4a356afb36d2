import { run } from "../../engine/commands/run/run.js";
import type { Command } from "../command.js";
import { runResult } from "../render/run.js";

export const command: Command<"backbuild"> = async ({ args, flags, open }) => {
  const options = { ...flags, statements: flags.dryRun, select: [args.selector], backfill: true, command: "backbuild" };
  return runResult(await run(await open(flags.dryRun ? "read" : "write"), { ...options, only: () => true }), options);
};
