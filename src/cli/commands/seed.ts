import { run } from "../../engine/commands/run/run.js";
import type { Command } from "../command.js";
import { runResult } from "../render/run.js";
import { withFirstRows } from "../running.js";

export const command: Command<"seed"> = async ({ flags, open }) => {
  const ws = await open("write");
  const result = await run(ws, { ...flags, command: "seed", only: ({ kind }) => kind === "seed" });
  return flags.showResults ? withFirstRows(ws, result, runResult(result)) : runResult(result);
};
