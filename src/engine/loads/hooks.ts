import type { RenderContext } from "../../core/model/body.js";
import { runStatements } from "../compile/verbatim.js";
import type { Workspace } from "../contracts.js";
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
