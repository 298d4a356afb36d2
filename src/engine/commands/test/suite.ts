/** Runs the selected checks and tests. */

import PQueue from "p-queue";
import { isError } from "../../../core/diagnostic.js";
import type { Project } from "../../../core/model/project.js";
import type { Selection } from "../../../core/selectors.js";
import { runCheck } from "../../checks/check.js";
import { type AssertionResult, endingsOf, judged, skipped } from "../../checks/result.js";
import { type Assertion, selectAssertions } from "../../checks/select.js";
import type { Workspace } from "../../workspace.js";
import { runHooks } from "../hooks.js";
import type { Trial } from "./test.js";

export interface SuiteOptions extends Selection {
  readonly jobs?: number | undefined;
}

export interface TestOptions extends SuiteOptions, Trial {}

const DEFAULT_JOBS = 4;

async function runAll(ws: Workspace, kinds: readonly string[], options: TestOptions): Promise<AssertionResult[]> {
  const chosen = (await selectAssertions(ws, options)).filter(({ kind }) => kinds.includes(kind));
  // A target that is out of reach is one error, not one for each.
  if (chosen.length > 0) await ws.backend();
  const evaluate = async (each: Assertion) =>
    each.kind === "check" ? runCheck(ws, each, each.subjects) : (await import("./test.js")).runTest(ws, each, options);
  ws.emit({ kind: "planned", models: chosen.map(({ name }) => name) });
  await runHooks(ws, "start", chosen);
  const queue = new PQueue({ concurrency: options.jobs ?? ws.project.jobs ?? DEFAULT_JOBS });
  let hasFailed = false;
  async function attempt(each: Assertion): Promise<AssertionResult> {
    if (hasFailed && ws.failFast) return skipped(each);
    const result = await judged(ws, each, () => evaluate(each));
    hasFailed ||= result.diagnostics.some(isError);
    return result;
  }
  const results = await queue.addAll(chosen.map((each) => () => attempt(each))).finally(() => queue.onIdle());
  await runHooks(ws, "end", endingsOf(results));
  return results;
}

/** Whether its checks and tests need a workspace that may write. */
export const writesInTests = ({ hooks, checks }: Project): boolean =>
  hooks !== undefined || checks.some(({ storedIn }) => storedIn);

export const check = (ws: Workspace, options: SuiteOptions = {}): Promise<AssertionResult[]> =>
  runAll(ws, ["check"], options);

/** What dbt and Bruin call tests includes their data checks. */
export const test = (ws: Workspace, options: TestOptions = {}): Promise<AssertionResult[]> =>
  runAll(ws, ["dbt", "bruin"].includes(ws.project.format) ? ["test", "check"] : ["test"], options);
