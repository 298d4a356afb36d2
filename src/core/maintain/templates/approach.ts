/** How another tool's table is kept in this run. That is known only once its template is rendered. */

import type { Span } from "../../diagnostic.js";
import { lazy } from "../../lazy.js";
import { abilitiesOf } from "../../model/abilities.js";
import type { Rendered } from "../../model/body.js";
import type { Model } from "../../model/project.js";
import type { Target } from "../../model/target.js";
import type { Field } from "../../types.js";
import { boundQuery } from "../rendered.js";
import type { Compiled, Plain, Seen, Situation } from "../situation.js";

export type Approach =
  /** Something that no run can watch may change its rows. */
  | { readonly kind: "always"; readonly why: string }
  /** It can be seen to be fresh. Otherwise its SQL runs as it is written. */
  | { readonly kind: "whole"; readonly why: string; readonly seen: Seen }
  /** As any plain table, with this in place of the project's compiler. */
  | { readonly kind: "keys"; readonly compiled: Compiled; readonly seen: Seen };

const isForgotten = (target: Target): boolean => "database" in target && target.database === ":memory:";

function reasonToRebuild({ project }: Compiled, { table }: Model): string | undefined {
  if (isForgotten(project.target)) return "the database is in memory";
  // One transaction cannot write both there and to the records.
  return table.catalog && abilitiesOf(project.target).isDatabase ? "it is in an attached database" : undefined;
}

function compiledAs(compiled: Compiled, model: Model, { query, columns, layout }: Plain): Compiled {
  return {
    ...compiled,
    model: async () => ({ model, query, columns }),
    expanded: async () => query,
    layout: lazy(layout),
  };
}

async function contractOf(
  compiled: Compiled,
  model: Model,
  situation: Situation,
  sql: Span,
): Promise<readonly Field[] | undefined> {
  if (!model.contract) return undefined;
  await boundQuery(compiled, model, situation, sql);
  return compiled.declaredColumns(model);
}

export async function approachTo(
  compiled: Compiled,
  model: Model,
  situation: Situation,
  rendered: Rendered,
): Promise<Approach> {
  const { templates, flags } = situation;
  const hasHook = await templates.haveEffect(rendered.hooks, { fullRefresh: flags.fullRefresh ?? false });
  const reason = hasHook ? "it has a hook" : reasonToRebuild(compiled, model);
  const seen = reason === undefined ? await situation.sight(model, rendered.sql) : { unseen: reason };
  if ("unseen" in seen) return { kind: "always", why: seen.unseen };
  if (seen.isDisturbed()) return { kind: "always", why: "a hook or a script is writing what it reads" };
  const plain = await seen.plain(await contractOf(compiled, model, situation, rendered.sql));
  return typeof plain === "string"
    ? { kind: "whole", why: plain, seen }
    : { kind: "keys", compiled: compiledAs(compiled, model, plain), seen };
}
