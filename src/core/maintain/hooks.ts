/** The statements that a project runs around a write. */

import type { Diagnostic } from "../diagnostic.js";
import { scan, selectAll } from "../ir/build.js";
import type { HookMoment, Rendered } from "../model/body.js";
import type { Model, ProjectNode } from "../model/project.js";
import type { Answer, Planner, Step } from "../plan/plan.js";
import { commit, measure, scripts } from "../plan/plan.js";
import { creates, type Write } from "../plan/write.js";
import { companionTable, tableKey } from "../relation.js";
import { contentOf, wholeDigest } from "../state/content.js";
import { partsOf, reconcile, type TableState } from "../state/table.js";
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

/** A native model's hooks of one moment. */
export const hookSteps = ({ name, hooks }: Model, when: "before" | "after"): (Step & { kind: "script" })[] =>
  (hooks?.[when] ?? []).map(({ sql, span }) => ({
    kind: "script",
    sql,
    hook: `The ${when === "before" ? "pre_hook" : "post_hook"} of ${name}`,
    span,
  }));

export const changedByHook = ({ name, span }: ProjectNode): Diagnostic => ({
  code: "hook-changed-rows",
  model: name,
  span,
  message: `A hook has changed rows of ${name}, so they are not those of its SQL, and every run computes them again.`,
  help: "Make that change in the model's SQL.",
});

/** The record that is committed with a hook's work must not vouch for rows that the hook has changed. */
async function* heldAgainstRows(model: Model, situation: Situation, recorded: TableState): Planner<void> {
  const [{ table }, { columns, clock }] = [model, recorded];
  const found = yield* measure(selectAll(scan(table, columns, { clock })), { clock });
  const content = found && contentOf(found, clock);
  if (!content || wholeDigest(content) === wholeDigest(recorded.content)) return;
  await situation.state.read(partsOf(recorded));
  const state = reconcile(recorded, { ...recorded, content, settled: undefined });
  yield [
    { kind: "record", table, state },
    { kind: "warn", warning: changedByHook(model) },
  ];
}

/** DuckDB builds an index over deleted rows too until they are committed, so a unique one must come before they are replaced. */
const uniqueIndex = /^\s*create\s+unique\s+index\s+if\s+not\s+exists\s[^;]*;?\s*$/i;

const changesRowsOf = ({ table }: Model, write: Write): boolean =>
  tableKey(write.table) === tableKey(table) && !creates(write) && "query" in write;

/** These begin the work of another transaction. */
const goesOn = new Set<Step["kind"]>(["write", "stage", "check", "read", "measure", "progress"]);

/**
 * The same Plans, with a native model's hooks before the first write of its rows, and before the last commit after that.
 * A commit is known to be the last only when no more work follows, so each waits until then.
 */
export async function* withHooks<Result>(
  model: Model,
  situation: Situation,
  planner: Planner<Result>,
): Planner<Result> {
  // Its rows may go to these first. The other helpers are also written for a model that is fresh.
  const onTheWay = ["next", "partials", "partials__next"].map((role) => companionTable(model.table, role));
  const own = new Set([model.table, ...onTheWay].map(tableKey));
  let [isWritten, isIndexed] = [false, false];
  let waiting: Step | undefined;
  let recorded: TableState | undefined;
  let next = await planner.next();
  while (!next.done) {
    const answer: Answer = {};
    for (const step of next.value) {
      if (waiting && goesOn.has(step.kind)) {
        yield [waiting];
        waiting = undefined;
      }
      if (!isWritten && step.kind === "write" && own.has(tableKey(step.write.table))) {
        isWritten = true;
        yield hookSteps(model, "before");
      }
      if (!isIndexed && step.kind === "write" && changesRowsOf(model, step.write)) {
        isIndexed = true;
        yield hookSteps(model, "after").filter(({ sql }) => uniqueIndex.test(sql));
      }
      if (isWritten && step.kind === "commit") waiting ??= step;
      else Object.assign(answer, yield [step]);
      if (step.kind === "record" && tableKey(step.table) === tableKey(model.table)) recorded = answer.state;
    }
    next = await planner.next(answer);
  }
  if (!isWritten) return next.value;
  yield hookSteps(model, "after");
  if (recorded?.kind === "table" && situation.isTouched(model.table) && !situation.flags.dryRun)
    yield* heldAgainstRows(model, situation, recorded);
  yield [waiting ?? commit];
  return next.value;
}
