/** Another tool's tables. The template is rendered on every run, and its SQL is then treated like any other. */

import { failure, IngotError, present } from "../../diagnostic.js";
import { digest } from "../../fingerprint.js";
import { scan, selectAll } from "../../ir/build.js";
import type { Rendered } from "../../model/body.js";
import type { Model } from "../../model/project.js";
import { isNoMigration, migrationOf } from "../../plan/migration.js";
import type { Planner } from "../../plan/plan.js";
import { commit, interleaving, measure } from "../../plan/plan.js";
import { contentOf, contentTotal, noContent } from "../../state/content.js";
import { stateKey } from "../../state/keys.js";
import { blankState } from "../../state/table.js";
import { hooked } from "../hooks.js";
import { plainMaintenance } from "../keys/maintainer.js";
import type { Maintainer, Maintenance, Outcome } from "../maintainer.js";
import { writeRendered } from "../rendered.js";
import type { Compiled, Occasion, Seen, Situation } from "../situation.js";
import { findWhole } from "../situation.js";
import type { Cause, InputState } from "../staleness.js";
import { causesAgainst, waitingOn, wholeDigests } from "../staleness.js";
import { staysFresh } from "../whole.js";
import { type Approach, approachTo } from "./approach.js";
import { inheritedOrder, orderingOf } from "./order.js";
import { type Rendering, rendering, renderingOf } from "./record.js";
import { recording } from "./remembered.js";

interface Job {
  readonly compiled: Compiled;
  readonly model: Model;
  readonly situation: Situation;
  readonly rendered: Rendered;
  readonly occasion: Occasion;
}

const unknownRows: InputState = { content: noContent, pending: "all", keepsNoLog: true };

async function* hashed({ model: { table }, situation }: Job): Planner<InputState> {
  const info = situation.flags.dryRun ? undefined : await situation.describe(table);
  const found = info && (yield* measure(selectAll(scan(table, info.columns))));
  return found ? { content: contentOf(found, undefined), changed: "all", keepsNoLog: true } : unknownRows;
}

/** It keeps no record, and its table is hashed only if a reader could be spared by that. */
async function* rebuild(job: Job, says: string): Planner<Outcome> {
  const { compiled, model, situation, rendered, occasion } = job;
  const hooks = hooked(situation, rendered.hooks, occasion);
  const isThere = situation.flags.dryRun ? await situation.describe(model.table) : true;
  yield* hooks.before();
  yield* writeRendered(compiled, model, situation, rendered.sql, "replace-table");
  yield* hooks.after();
  if (await situation.state.record(stateKey(model.table))) yield [{ kind: "forget", key: stateKey(model.table) }];
  yield [commit];
  const causes: Cause[] = [isThere ? { kind: "volatile", says } : { kind: "missing" }];
  return { work: { status: "ran", causes }, output: () => hashed(job), afterwards: hooks.afterCommit };
}

async function* rebuildIfStale({ compiled, model, situation, rendered }: Job, seen: Seen): Planner<Outcome> {
  const { table } = model;
  const inputs = await situation.inputs(seen.scans);
  const contract = model.contract ? await compiled.declaredColumns(model) : undefined;
  const whole = { code: digest([seen.code, contract]), inputs: wholeDigests(inputs) };
  const recorded = await situation.state.recorded(table);
  const stored = recorded && (await findWhole(situation, table, { ...recorded, kind: "table" }));
  const isAltered = stored && !isNoMigration(migrationOf(stored.columns, recorded.columns));
  const candidates: Cause[][] = [
    causesAgainst(stored?.whole, whole),
    waitingOn(inputs),
    isAltered ? [{ kind: "foreign" }] : [],
    situation.flags.fullRefresh ? [{ kind: "asked" }] : [],
  ];
  const causes = candidates.find((each) => each.length > 0) ?? [];
  if (stored && causes.length === 0)
    return { ...(yield* staysFresh(model, stored)), output: { content: stored.content, keepsNoLog: true } };

  yield* writeRendered(compiled, model, situation, rendered.sql, "replace-table");
  const blank = blankState("table", (await situation.describe(table))?.columns ?? []);
  const answer = yield [{ kind: "record", table, state: { ...blank, whole }, rewritten: "all" }, commit];
  if (answer.isRehearsed) return { work: { status: "ran", causes }, output: unknownRows };
  const { content } = present(answer.state, "record");
  const [deleted, inserted] = [stored && contentTotal(stored.content).rows, contentTotal(content).rows];
  return { work: { status: "ran", causes, deleted, inserted }, output: { content, changed: "all", keepsNoLog: true } };
}

type Tracked = Exclude<Approach, { kind: "always" }>;

/** With `isForced`, it is rebuilt whatever its record says. */
async function* keep(given: Job, approach: Tracked, isForced: boolean): Planner<Outcome> {
  const { model, situation: asked } = given;
  const situation = isForced ? { ...asked, flags: { ...asked.flags, fullRefresh: true } } : asked;
  if (approach.kind === "keys")
    return yield* plainMaintenance(approach.compiled, { ...model, clock: undefined }).plan(situation);
  const outcome = yield* rebuildIfStale({ ...given, situation }, approach.seen);
  const hasNewRows = outcome.work.causes?.some(({ kind }) => kind === "input");
  return hasNewRows ? { ...outcome, work: { ...outcome.work, why: approach.why, blame: { on: "sql" } } } : outcome;
}

async function* track(job: Job, approach: Tracked, made: Rendering): Planner<Outcome> {
  const { compiled, model, situation } = job;
  const query = approach.kind === "keys" ? await approach.compiled.expanded(model.name) : undefined;
  const ordering = await orderingOf(compiled, model, situation, approach.seen, query);
  const before = await renderingOf(situation.state, model.table);
  // Only a new table is rid of the comments and indexes that are no longer asked for.
  const isAnnotated = before?.annotations === made.annotations;
  const kept = keep(job, approach, ordering.isReordered || !isAnnotated);
  const outcome = yield* recording(model, situation, kept, (steps) => ({ ...made, ...ordering.after(steps) }));
  const says = isAnnotated ? "an input has the same rows, perhaps in a new order" : "its comments or indexes changed";
  function reworded(cause: Cause): Cause {
    if (cause.kind === "missing" && before) return { kind: "foreign" };
    return cause.kind === "asked" && !situation.flags.fullRefresh ? { kind: "volatile", says } : cause;
  }
  const causes = outcome.work.causes?.map(reworded);
  return { ...outcome, work: { ...outcome.work, ...(causes && { causes }) } };
}

const disturbed = (): IngotError =>
  failure({ code: "disturbed", message: "a hook or a script wrote what it reads", help: "It is rebuilt." });

/** Whatever goes wrong on the way by key, the SQL as it is written decides. */
function templateTable(compiled: Compiled, model: Model): Pick<Maintenance, "plan" | "recovers"> {
  let [canRetry, failed] = [false, ""];
  return {
    async *plan(situation: Situation): Planner<Outcome> {
      canRetry = false;
      const occasion = { fullRefresh: situation.flags.fullRefresh ?? false };
      const rendered = await situation.templates.render(model, occasion);
      const job = { compiled, model, situation, rendered, occasion };
      const made = rendering(compiled.project, model, rendered, {});
      const approach: Approach = situation.isRetry
        ? { kind: "always", why: `the increment failed: ${failed}` }
        : await approachTo(compiled, model, situation, rendered);
      if (approach.kind === "always") {
        const order = await inheritedOrder(compiled, model, situation, made.version);
        return yield* recording(model, situation, rebuild(job, approach.why), () => ({ ...made, order }));
      }
      canRetry = true;
      return yield* interleaving(track(job, approach, made), ({ kind }) => {
        if (kind === "commit" && approach.seen.isDisturbed()) throw disturbed();
        return undefined;
      });
    },
    recovers(error: unknown): boolean {
      if (!canRetry || !(error instanceof IngotError)) return false;
      failed = error.message.split("\n")[0] ?? "";
      return true;
    },
  };
}

export const asTemplateTable: Maintainer<Model> = {
  method: "whole",
  stores: "table",
  recordKey: stateKey,
  isDerived: true,
  prepare: async (compiled, model) => ({ method: "whole", codes: async () => [], ...templateTable(compiled, model) }),
};
