import { IngotError } from "../../core/diagnostic.js";
import { toolOf } from "../../engine/commands/dbt/queries.js";
import type { Command } from "../command.js";

export const command: Command<"run-operation"> = async ({ args: { macro }, open, options: { invocation } }) => {
  const ws = await open("write", { invocation: invocation && { ...invocation, args: { ...invocation.args, macro } } });
  const diagnostics = await toolOf(ws, "run-operation")
    .call(macro, ws.renderContext())
    .then(
      () => [],
      (error: unknown) => (error instanceof IngotError ? error.diagnostics : Promise.reject(error)),
    );
  return { json: { macro }, diagnostics, report: { operation: { macro, failed: diagnostics.length > 0 } } };
};
