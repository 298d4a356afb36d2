/** The statements that another tool's project runs around a write. */

import type { HookMoment, Rendered } from "../model/body.js";
import type { Planner } from "../plan/plan.js";
import { commit, scripts } from "../plan/plan.js";
import type { Occasion, Situation } from "./situation.js";

export interface Hooked {
  /** Those outside the transaction still share the write's session, with its settings and temporary tables. */
  before(): Planner<void>;
  after(): Planner<void>;
  afterCommit(): Planner<void>;
}

/** Each moment's hooks are rendered when it has come, since rendering them may run queries. */
export function hooked({ templates }: Situation, hooks: Rendered["hooks"], occasion: Occasion): Hooked {
  const at = (when: HookMoment): Promise<readonly string[]> => templates.hooks(hooks, when, occasion);
  return {
    async *before() {
      yield (await at("before-begin")).map((sql) => ({ kind: "script", sql, stands: true }));
      yield scripts(await at("before"));
    },
    async *after() {
      yield scripts(await at("after"));
    },
    async *afterCommit() {
      yield scripts(await at("after-commit")).flatMap((step) => [step, commit]);
    },
  };
}
