import { toolOf } from "../../engine/commands/dbt/queries.js";
import type { Command } from "../command.js";

export const command: Command<"run-operation"> = async ({ args: { macro }, open, options: { invocation } }) => {
  const ws = await open("write", { invocation: invocation && { ...invocation, args: { ...invocation.args, macro } } });
  await toolOf(ws, "run-operation").call(macro, ws.renderContext());
  return { json: { macro } };
};
