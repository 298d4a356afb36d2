/** Keeps the rows that a check finds, for people to look into. */
import { failure } from "../../core/diagnostic.js";
import type { Query } from "../../core/ir/nodes.js";
import type { Check } from "../../core/model/assertions.js";
import { tableKey } from "../../core/relation.js";
import type { Workspace } from "../workspace.js";

/** What was kept before is replaced, even by no rows. */
export async function storeRows(ws: Workspace, { name, span, storedIn }: Check, query: Query): Promise<void> {
  if (!storedIn) return;
  const { table, isView } = storedIn;
  const other = ws.project.nodes.find((node) => tableKey(node.usualTable ?? node.table) === tableKey(table));
  if (other) {
    const message = `Check ${name} would keep its rows in the table of ${other.name}.`;
    throw failure({ code: "not-ours", message, help: "Give the check another schema or alias.", span });
  }
  if (ws.environment || ws.access === "read") {
    const message = `The rows of check ${name} are not kept, since this command does not write to production.`;
    return ws.warn({
      code: "not-stored",
      message,
      help: "Run `ingot test` outside an environment to keep them.",
      span,
    });
  }
  // A view would show the secrets in its SQL.
  const kind = isView && !ws.secrets.areWithin(query) ? "view" : "replace-table";
  await (await ws.backend()).transaction((transaction) => transaction.write({ kind, table, query }));
}
