/** How a change in each input of a model is followed. */

import { IngotError, placeOf, type Span } from "../../../core/diagnostic.js";
import { outputsOf } from "../../../core/ir/build.js";
import { scansOf } from "../../../core/ir/walk.js";
import { columnsOfLink } from "../../../core/links/links.js";
import { holdsPartials, type Stage, type Stages } from "../../../core/links/stages.js";
import { plainMaintenance } from "../../../core/maintain/keys/maintainer.js";
import { breaksOn, watchesOf } from "../../../core/maintain/keys/watch.js";
import { dimensionsOf } from "../../../core/maintain/partitions/dimensions.js";
import type { Compiled } from "../../../core/maintain/situation.js";
import { maintainerOf } from "../../../core/maintain/table.js";
import { type Approach, approachTo } from "../../../core/maintain/templates/approach.js";
import { abilitiesOf } from "../../../core/model/abilities.js";
import type { Model } from "../../../core/model/project.js";
import { isKeptByKey } from "../../../core/model/strategy.js";
import { edgesOf } from "../../../core/plan/unit.js";
import { situationOf } from "../../execute/build.js";
import { compiledOf, maintenance } from "../../execute/compiled.js";
import { Rehearsal } from "../../execute/rehearsal.js";
import { haveEffect } from "../../execute/templates.js";
import { openSession } from "../../state/session.js";
import type { Workspace } from "../../workspace.js";

export type Following =
  | { readonly by: "partitions" | "partials" }
  /** The model's own columns, or the input's where a helper table is kept by those. */
  | { readonly by: "keys"; readonly columns: readonly string[]; readonly orPartials?: boolean }
  | { readonly by: "whole"; readonly why: string; readonly span?: Span | undefined };

export type Followings = ReadonlyMap<string, Following>;

function followingIn({ project }: Workspace, stages: Stages, input: string, areOwnColumns: boolean): Following {
  const broken = breaksOn(abilitiesOf(project.target), stages).find(({ scan }) => scan.input === input);
  if (broken) return { by: "whole", why: broken.says, span: broken.span };
  const isLinked = ({ links }: Stage): boolean => links.some(({ scan }) => scan.input === input);
  if (stages.at(-1)?.combines || stages.filter(isLinked).some(holdsPartials)) return { by: "partials" };
  const columns = stages.flatMap((stage) =>
    stage.links
      .filter(({ scan }) => scan.input === input)
      .flatMap((link) =>
        areOwnColumns && stage === stages.at(-1)
          ? link.terms.flatMap(({ position }) => outputsOf(stage.query)[position] ?? [])
          : columnsOfLink(link),
      ),
  );
  return { by: "keys", columns: [...new Set(columns.map(({ name }) => name))] };
}

type Way = { readonly kind: "keys"; readonly compiled: Compiled } | Exclude<Approach, { kind: "keys" }>;

/** By the files alone. A run may find more in its way, such as a view that ingot did not make. */
async function approachAsWritten(ws: Workspace, model: Model): Promise<Way> {
  const { hooks } = await ws.compiler.render(model);
  if (await haveEffect(ws, hooks, {})) return { kind: "always", why: "it has a hook" };
  const inputs = scansOf(await ws.compiler.expanded(model.name)).map(({ input }) => ws.compiler.find(input));
  if (inputs.some((input) => input?.kind === "source" && input.readAs))
    return { kind: "always", why: "it reads files by their path" };
  return { kind: "keys", compiled: compiledOf(ws) };
}

/** As a run would find it now. Undefined where the target cannot be read, or the template not be rendered yet. */
async function approachNow(ws: Workspace, model: Model): Promise<Approach | undefined> {
  try {
    const session = await openSession(ws, { dryRun: true });
    const rehearsal = new Rehearsal(ws, session.backend, false);
    const situation = situationOf(session, model, rehearsal.connect(), { kind: "stale" });
    return await situation.templates
      .render(model, {})
      .then((rendered) => approachTo(compiledOf(ws), model, situation, rendered))
      .finally(() => rehearsal.close());
  } catch (error) {
    if (error instanceof IngotError && !ws.signal?.aborted) return undefined;
    throw error;
  }
}

/** Empty for a view, and for a model that keeps another tool's meaning. */
export async function followingsOf(ws: Workspace, model: Model): Promise<Followings> {
  const find = ws.asWritten ? approachAsWritten : approachNow;
  const approach = model.body.kind === "template" && isKeptByKey(model) ? await find(ws, model) : undefined;
  if (approach && approach.kind !== "keys")
    return new Map(ws.graph.inputsOf(model.name).map((input) => [input, { by: "whole", why: approach.why }]));
  const { unit, partials, layout, declined } = approach
    ? { ...plainMaintenance(approach.compiled, model), declined: undefined }
    : await maintenance(ws, model);
  const { stages = [], forFewGroups } =
    (await (unit && dimensionsOf(unit).length > 0 ? ws.compiler.layout(model, unit) : layout?.())) ?? {};
  const orPartials = (each: Following): Following =>
    each.by === "keys" && forFewGroups ? { ...each, orPartials: true } : each;
  if (layout)
    return new Map(
      watchesOf(stages).map(({ scan: { input } }) => [input, orPartials(followingIn(ws, stages, input, true))]),
    );
  if (unit) {
    const by = partials ? "partials" : "partitions";
    const ofEdges = edgesOf(unit).map(({ input, clock }): [string, Following] => {
      if (dimensionsOf(unit).includes(input)) return [input, followingIn(ws, stages, input, !partials)];
      return [input, clock ? { by } : { by: "whole", why: "it is within the reach of every partition" }];
    });
    return new Map([...(partials?.lookups ?? []).map(({ input }): [string, Following] => [input, { by }]), ...ofEdges]);
  }
  const { stores, isDerived } = maintainerOf(model);
  if (stores !== "table" || !isDerived || model.body.kind !== "sql") return new Map();
  const [refusal] = declined?.refusals ?? [];
  const whole: Following = { by: "whole", why: refusal?.message ?? "it is always rebuilt whole", span: refusal?.span };
  return new Map(scansOf(await ws.compiler.expanded(model.name)).map(({ input }) => [input, whole]));
}

/** In a few words: `by key (customer_id)`. */
export function followingText(following: Following): string {
  if (following.by === "keys")
    return `by key (${following.columns.join(", ")})${following.orPartials ? ", or by partial aggregates if its groups are large" : ""}`;
  return { partitions: "by partition", partials: "by partial aggregates", whole: "whole" }[following.by];
}

export const whyText = ({ why, span }: Following & { readonly by: "whole" }): string =>
  span ? `${placeOf(span)}: ${why}` : why;
