/** `build`: a run in which checks stand between a model and its readers, and dbt's unit tests before their model. */

import { ancestors, descendants } from "../../core/graph.js";
import { seenThrough, traitsOf } from "../../core/maintain/table.js";
import { selectNodes } from "../../core/selectors.js";
import { checkIfBuilt, gateFor, guardedBy } from "../checks/gates.js";
import type { AssertionResult, Finding } from "../checks/result.js";
import type { Assertion } from "../checks/select.js";
import { selectAssertions } from "../checks/select.js";
import type { Workspace } from "../workspace.js";
import type { RunOptions } from "./run/choose.js";
import type { RunResult } from "./run/report.js";
import { run } from "./run/run.js";

export interface BuildResult extends RunResult {
  readonly assertions: readonly AssertionResult[];
}

async function chosenFor(ws: Workspace, options: RunOptions): Promise<Assertion[]> {
  const { project, graph, compiler } = ws;
  // Another tool's checks guard nothing that they are not selected with, and leave nothing stale.
  if (project.tool) return selectAssertions(ws, options);
  const goals = selectNodes(project, graph, options);
  const built = options.backfill ? ancestors(graph, goals) : new Set(goals);
  const below = descendants(
    graph,
    goals.filter((name) => compiler.node(name).kind !== "source"),
  );
  // A table that this run leaves stale would fail a check for no fault of the data.
  const isLeftStale = (name: string): boolean =>
    project.format === "native" &&
    below.has(name) &&
    !built.has(name) &&
    traitsOf(compiler.node(name))?.stores === "table";
  const isUseful = (each: Assertion): boolean =>
    each.kind === "test"
      ? each.model !== undefined
      : ![...seenThrough(graph, compiler.node, each.subjects)].some(isLeftStale);
  // A view shows the new rows of a selected table, so its checks count whether or not it is selected.
  const selected = new Set((await selectAssertions(ws, options)).map(({ kind, name }) => `${kind} ${name}`));
  return (await selectAssertions(ws, { ...options, select: [] }))
    .filter((each) => selected.has(`${each.kind} ${each.name}`) || guardedBy(ws, each).some((name) => built.has(name)))
    .filter(isUseful);
}

const evaluate = async (ws: Workspace, assertion: Assertion): Promise<Finding> =>
  assertion.kind === "test" ? (await import("./test/test.js")).runTest(ws, assertion, {}) : checkIfBuilt(ws, assertion);

/** Builds seeds, models and snapshots. What fails a check stops the models that read it, and no others. */
export async function build(ws: Workspace, options: RunOptions = {}): Promise<BuildResult> {
  const hasAny = ws.project.checks.length + ws.project.tests.length > 0;
  const chosen = hasAny ? await chosenFor(ws, options) : [];
  const gates = chosen.map((each) => gateFor(ws, each, () => evaluate(ws, each)));
  const result = await run(ws, { command: "build", only: () => true, ...options, gates });
  const assertions = gates.map((gate) => gate.result());
  return { ...result, assertions };
}
