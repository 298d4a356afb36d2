import { isSnapshot } from "../../core/model/history.js";
import { run } from "../../engine/commands/run/run.js";
import type { Command } from "../command.js";
import { runResult } from "../render/run.js";

export const command: Command<"snapshot"> = async ({ flags, open }) =>
  runResult(await run(await open("write"), { ...flags, command: "snapshot", only: isSnapshot }));
