/** Another tool's tables and views. Their SQL comes from a template, and they are made anew on every run. */

import type { Span } from "../diagnostic.js";
import { textOf } from "../diagnostic.js";
import { conform } from "../ir/build.js";
import type { Query } from "../ir/nodes.js";
import { storedColumns } from "../ir/stored.js";
import type { Model } from "../model/project.js";
import type { Planner } from "../plan/plan.js";
import { commit, writing } from "../plan/plan.js";
import { storedAsTable } from "../secrets/definitions.js";
import { hooked } from "./hooks.js";
import { checkContract } from "./load/drift.js";
import type { Maintainer, Method, Outcome } from "./maintainer.js";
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

async function* planRendered(
  compiled: Compiled,
  model: Model,
  situation: Situation,
  isView: boolean,
): Planner<Outcome> {
  const { templates, flags } = situation;
  const occasion = { fullRefresh: flags.fullRefresh ?? false };
  const { sql, hooks: given } = await templates.render(model, occasion);
  const hooks = hooked(situation, given, occasion);
  yield* hooks.before();
  // Binding costs as much as sniffing each file that the query reads, and DuckDB needs no columns to store it.
  const hasSecret = compiled.secrets.areIn(textOf(sql));
  const query = await (model.contract || hasSecret
    ? boundQuery(compiled, model, situation, sql)
    : templates.bind(model, sql, "unneeded"));
  if (isView && hasSecret) yield [{ kind: "warn", warning: storedAsTable(model) }];
  yield writing([{ kind: isView && !hasSecret ? "view" : "replace-table", table: model.table, query }], sql);
  yield* hooks.after();
  yield [commit];
  return { work: { status: "ran" }, afterwards: hooks.afterCommit };
}

const asRendered = (stores: "table" | "view", method: Method): Maintainer<Model> => ({
  method,
  stores,
  prepare: async (compiled, model) => ({
    method,
    codes: async () => [],
    plan: (situation) => planRendered(compiled, model, situation, stores === "view"),
  }),
});

export const asRenderedTable = asRendered("table", "whole");
export const asRenderedView = asRendered("view", "view");
