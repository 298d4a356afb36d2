/** Plain tables. Each is kept by key where that is proved and pays, and is otherwise rebuilt. */
import type { Diagnostic } from "../../diagnostic.js";
import type { Break } from "../../links/links.js";
import { abilitiesOf } from "../../model/abilities.js";
import type { Model } from "../../model/project.js";
import { companionTable } from "../../relation.js";
import type { Maintainer, Maintenance } from "../maintainer.js";
import type { Compiled } from "../situation.js";
import { asWhole, planWhole, standingOf, staysFresh, wholeMaintenance } from "../whole.js";
import { Fallback } from "./fallback.js";
import { jobOf } from "./job.js";
import { planByKey } from "./plan.js";
import { breaksOn, watchesOf } from "./watch.js";

const neverIncremental = ({ name }: Model, { span, says, scan }: Break): Diagnostic => ({
  code: "not-incremental",
  span,
  message: `${name} could only ever be rebuilt whole: no change in ${scan.input} can be traced to some of its rows, because ${says}.`,
  help: "Remove `refresh: incremental`, and ingot rebuilds it when it is stale.",
});

async function refusalsOf(compiled: Compiled, model: Model): Promise<Diagnostic[]> {
  const { stages } = await compiled.layout(model);
  const [first, ...others] = breaksOn(abilitiesOf(compiled.project.target), stages);
  const isBroken = (input: string): boolean => [first, ...others].some((each) => each?.scan.input === input);
  return first && watchesOf(stages).every(({ scan }) => isBroken(scan.input)) ? [neverIncremental(model, first)] : [];
}

export function plainMaintenance(compiled: Compiled, model: Model): Maintenance {
  const { table } = model;
  const fallback = new Fallback();
  return {
    ...wholeMaintenance(compiled, model),
    layout: () => compiled.layout(model),
    async *plan(situation) {
      fallback.isArmed = false;
      if (situation.isRetry) {
        const outcome = yield* planWhole(compiled, model, situation);
        return { ...outcome, work: { ...outcome.work, why: fallback.why } };
      }
      const standing = await standingOf(compiled, model, situation);
      const { stored, causes } = standing;
      if (stored && causes.length === 0) {
        const helpers = stored.whole?.keyed?.helpers.map((role) => companionTable(table, role)) ?? [];
        return { ...(yield* staysFresh(model, stored)), helpers };
      }
      const job = yield* jobOf(compiled, model, situation, standing);
      fallback.isArmed = true;
      return yield* planByKey({ model, situation, standing, job }, fallback);
    },
    recovers: fallback.recovers,
  };
}

export const byKey: Maintainer<Model> = {
  ...asWhole,
  async prepare(compiled, model) {
    const { strategy } = model;
    const refusals =
      strategy.kind === "table" && strategy.refresh === "incremental" ? await refusalsOf(compiled, model) : [];
    return refusals.length > 0 ? { refusals, downgrade: "if-allowed" } : plainMaintenance(compiled, model);
  },
};
