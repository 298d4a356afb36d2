/** A table that a template fills remembers which SQL that was, whatever its strategy. */

import type { Model, Project } from "../../model/project.js";
import type { Planner } from "../../plan/plan.js";
import { commit, interleaving } from "../../plan/plan.js";
import type { Maintenance, Outcome } from "../maintainer.js";
import type { Situation } from "../situation.js";
import { type Rendering, remembering, rendering } from "./record.js";

export async function* remembered(
  project: Project,
  model: Model,
  plan: Maintenance["plan"],
  situation: Situation,
): Planner<Outcome> {
  const { templates, state } = situation;
  let first: Rendering | undefined;
  const render: typeof templates.render = async (of, occasion) => {
    const rendered = await templates.render(of, occasion);
    const { fullRefresh: _, ...lasting } = occasion;
    first ??= rendering(project, model, rendered, lasting);
    return rendered;
  };
  let isStored = false;
  async function* store(): Planner<boolean> {
    const step = first && !isStored ? remembering(model.table, first) : undefined;
    isStored ||= step !== undefined;
    if (!step || (await state.record(step.key))?.document === step.document) return false;
    yield [step];
    return true;
  }
  const outcome = yield* interleaving(plan({ ...situation, templates: { ...templates, render } }), ({ kind }) =>
    kind === "commit" ? store() : undefined,
  );
  if (yield* store()) yield [commit];
  return outcome;
}
