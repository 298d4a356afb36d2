import type { Transaction } from "../../backends/backend.js";
import { runStatements } from "../../compiler/verbatim.js";
import type { RenderContext, Rendered } from "../../core/model/body.js";
import type { Workspace } from "../workspace.js";
import type { Job } from "./job.js";

/** Makes a template's queries part of a transaction. */
export const through = (ws: Workspace, transaction: Job["transaction"]): Pick<RenderContext, "query" | "describe"> => ({
  query: (sql) => runStatements(ws, transaction, sql),
  describe: (table) => transaction.describe(table),
});

export async function runAll(
  statements: Promise<readonly string[]> | undefined,
  context: RenderContext,
): Promise<void> {
  for (const statement of (await statements) ?? []) await context.query(statement);
}

/** Those outside the transaction still share the write's session, with its settings and temporary tables. */
export async function runHooksBefore(
  hooks: Rendered["hooks"],
  context: RenderContext,
  transaction: Job["transaction"] & Pick<Transaction, "commitSoFar">,
): Promise<void> {
  const outside = (await hooks?.("before-begin", context)) ?? [];
  for (const statement of outside) {
    await context.query(statement);
    await transaction.commitSoFar?.();
  }
  await runAll(hooks?.("before", context), context);
}
