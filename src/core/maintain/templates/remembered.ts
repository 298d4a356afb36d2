/** A table that a template fills remembers which SQL that was, whatever its strategy. */

import type { Model, Project } from "../../model/project.js";
import type { Plan, Planner } from "../../plan/plan.js";
import { commit, interleaving } from "../../plan/plan.js";
import type { Maintenance, Outcome } from "../maintainer.js";
import type { Situation } from "../situation.js";
import { type Rendering, remembering, rendering } from "./record.js";

/** The same Plans, with the record in their first commit, or else in one of its own. `made` is given that commit's steps. */
export async function* recording<Result>(
  { table }: Model,
  { state }: Situation,
  planner: Planner<Result>,
  made: (steps: Plan) => Rendering | undefined,
): Planner<Result> {
  let isCommitted = false;
  async function* store(steps: Plan): Planner<void> {
    const record = isCommitted ? undefined : made(steps);
    isCommitted = true;
    const step = record && remembering(table, record);
    if (step && (await state.record(step.key))?.document !== step.document) yield [step];
  }
  const result = yield* interleaving(planner, ({ kind }, steps) => (kind === "commit" ? store(steps) : undefined));
  if (isCommitted) return result;
  // The template of a fresh table may have run statements all the same.
  yield* store([]);
  yield [commit];
  return result;
}

/** A load may render its template many times, and is remembered by the first. */
export function rememberedLoad(
  project: Project,
  model: Model,
  plan: Maintenance["plan"],
  situation: Situation,
): Planner<Outcome> {
  const { templates } = situation;
  let first: Rendering | undefined;
  const render: typeof templates.render = async (of, occasion) => {
    const rendered = await templates.render(of, occasion);
    const { fullRefresh: _, ...lasting } = occasion;
    first ??= rendering(project, model, rendered, lasting);
    return rendered;
  };
  return recording(model, situation, plan({ ...situation, templates: { ...templates, render } }), () => first);
}
