/** Another tool's views. One is defined again only when its SQL changes, or the columns of what it reads. */

import { textOf } from "../../diagnostic.js";
import { digest } from "../../fingerprint.js";
import type { Model } from "../../model/project.js";
import type { Planner } from "../../plan/plan.js";
import { commit } from "../../plan/plan.js";
import { storedAsTable } from "../../secrets/definitions.js";
import { renderedKey } from "../../state/keys.js";
import { hooked } from "../hooks.js";
import type { Maintainer, Outcome } from "../maintainer.js";
import { writeRendered } from "../rendered.js";
import type { Compiled, Sight, Situation } from "../situation.js";
import type { Cause } from "../staleness.js";
import { type Rendering, remembering, rendering, renderingOf } from "./record.js";

function causeOf(stored: Rendering | undefined, now: Rendering, sight: Sight, isThere: boolean): Cause | undefined {
  if (!isThere) return { kind: "missing" };
  if ("unseen" in sight) return { kind: "volatile", says: sight.unseen };
  if (!stored?.view) return { kind: "volatile", says: "the view that is there is not one that a run has left" };
  if (stored.view.sql !== now.view?.sql || stored.annotations !== now.annotations) return { kind: "code" };
  return stored.view.code === now.view.code ? undefined : { kind: "basis" };
}

async function* planView(compiled: Compiled, model: Model, situation: Situation): Planner<Outcome> {
  const { table } = model;
  const occasion = { fullRefresh: situation.flags.fullRefresh ?? false };
  const rendered = await situation.templates.render(model, occasion);
  const sql = textOf(rendered.sql);
  const hasSecret = compiled.secrets.areIn(sql);
  const hasHook = await situation.templates.haveEffect(rendered.hooks, occasion);
  const reason = hasSecret ? "it holds a secret" : hasHook && "it has a hook";
  const sight = reason ? { unseen: reason } : await situation.sight(model, rendered.sql);
  const contract = model.contract ? await compiled.declaredColumns(model) : undefined;
  const view = hasSecret ? undefined : { sql, code: "code" in sight ? digest([sight.code, contract]) : undefined };
  const now = { ...rendering(compiled.project, model, rendered, {}), view };
  const stored = await renderingOf(situation.state, table);
  const isThere = stored !== undefined || (await situation.describe(table)) !== undefined;
  const cause = causeOf(stored, now, sight, isThere) ?? (occasion.fullRefresh ? { kind: "asked" } : undefined);
  if (!cause) {
    // Its template may have run statements all the same.
    yield [commit];
    return { work: { status: "fresh" } };
  }

  const hooks = hooked(situation, rendered.hooks, occasion);
  yield* hooks.before();
  if (hasSecret) yield [{ kind: "warn", warning: storedAsTable(model) }];
  yield* writeRendered(compiled, model, situation, rendered.sql, hasSecret ? "replace-table" : "view");
  yield* hooks.after();
  yield [remembering(table, now), commit];
  return { work: { status: "ran", causes: [cause] }, afterwards: hooks.afterCommit };
}

export const asTemplateView: Maintainer<Model> = {
  method: "view",
  stores: "view",
  recordKey: renderedKey,
  isDerived: true,
  prepare: async (compiled, model) => ({
    method: "view",
    codes: async () => [],
    plan: (situation) => planView(compiled, model, situation),
  }),
};
