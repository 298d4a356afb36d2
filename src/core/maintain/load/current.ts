import { outputsOf } from "../../ir/build.js";
import type { Query } from "../../ir/nodes.js";
import { hasQuery, loadMethodOf } from "../../model/history.js";
import type { Model } from "../../model/project.js";
import { quoteName } from "../../quote.js";
import type { Compiled } from "../situation.js";
import { raw } from "./increment.js";
import { withoutBookkeeping } from "./scd2.js";
import { conventionOf } from "./scd2-conventions.js";

/** The stored rows that a full refresh should give again: of a history, the current ones. A model with no query has none. */
export async function comparableRows(compiled: Compiled, model: Model, stored: Query): Promise<Query | undefined> {
  const method = loadMethodOf(model);
  if (!hasQuery(model)) return undefined;
  if (method?.kind !== "scd2") return stored;
  const { isCurrent, isDeleted } = conventionOf(method, compiled.startedAt);
  const columns = withoutBookkeeping(method, outputsOf(stored)).map(({ name }) => raw(quoteName(name)));
  return compiled.sql`SELECT ${columns} FROM ${stored} WHERE ${raw(isCurrent)} AND NOT (${raw(isDeleted)})`;
}
