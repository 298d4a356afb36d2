/** The SQL that a template gave, run as it is written. */

import type { Span } from "../diagnostic.js";
import { textOf } from "../diagnostic.js";
import { conform } from "../ir/build.js";
import type { Query } from "../ir/nodes.js";
import { storedColumns } from "../ir/stored.js";
import type { Model } from "../model/project.js";
import type { Planner } from "../plan/plan.js";
import { writing } from "../plan/plan.js";
import { checkContract } from "./load/drift.js";
import type { Compiled, Situation } from "./situation.js";

/** The model's query, bound as it runs, and held to its contract. */
export async function boundQuery(
  compiled: Compiled,
  model: Model,
  { templates }: Situation,
  sql: Span,
): Promise<Query> {
  const query = await templates.bind(model, sql, "needed");
  if (!model.contract) return query;
  const declared = await compiled.declaredColumns(model);
  checkContract(model, declared, storedColumns(query));
  return model.strategy.kind === "view" ? query : conform(query, declared);
}

export async function* writeRendered(
  compiled: Compiled,
  model: Model,
  situation: Situation,
  sql: Span,
  kind: "view" | "replace-table",
): Planner<void> {
  // Binding costs as much as sniffing each file that the query reads, and DuckDB needs no columns to store it.
  const query = await (model.contract || compiled.secrets.areIn(textOf(sql))
    ? boundQuery(compiled, model, situation, sql)
    : situation.templates.bind(model, sql, "unneeded"));
  yield writing([{ kind, table: model.table, query }], sql);
}
