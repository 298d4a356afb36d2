import { outputsOf } from "../../core/ir/build.js";
import type { Query } from "../../core/ir/nodes.js";
import type { Model } from "../../core/model/project.js";
import { quoteName } from "../../core/quote.js";
import type { Workspace } from "../workspace.js";
import { raw } from "./job.js";
import { withoutBookkeeping } from "./scd2.js";
import { conventionOf } from "./scd2-conventions.js";

/** The stored rows that a full refresh should give again: of a history, the current ones. A model with no query has none. */
export async function comparableRows(ws: Workspace, { strategy }: Model, stored: Query): Promise<Query | undefined> {
  const method = strategy.kind === "load" ? strategy.method : undefined;
  if (method?.kind === "ddl" || method?.kind === "script") return undefined;
  if (method?.kind !== "scd2") return stored;
  const { isCurrent, isDeleted } = conventionOf(method, ws.startedAt);
  const columns = withoutBookkeeping(method, outputsOf(stored)).map(({ name }) => raw(quoteName(name)));
  return ws.sql`SELECT ${columns} FROM ${stored} WHERE ${raw(isCurrent)} AND NOT (${raw(isDeleted)})`;
}
