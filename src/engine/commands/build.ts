/** `build`: a run in which checks stand between a model and its readers, and dbt's unit tests before their model. */
import { hasCode } from "../../core/diagnostic.js";
import { ancestors, descendants, type Graph } from "../../core/graph.js";
import { selectNodes } from "../../core/selectors.js";
import { NOT_BUILT, runCheck } from "../checks/check.js";
import { type AssertionResult, judged, type Verdict } from "../checks/result.js";
import { type Assertion, selectAssertions } from "../checks/select.js";
import type { RunOptions } from "../run/choose.js";
import type { RunResult } from "../run/report.js";
import { run } from "../run/run.js";
import type { Gate } from "../run/schedule.js";
import type { Workspace } from "../workspace.js";

export interface BuildResult extends RunResult {
  readonly assertions: readonly AssertionResult[];
}

/** In dbt a test holds back only the nodes that rest on all that it reads. */
function heldBack({ graph, project }: Workspace, assertion: Assertion): readonly string[] {
  const { subjects } = assertion;
  if (assertion.kind === "test") return subjects;
  if (assertion.rule.kind === "column") return graph.readersOf(assertion.rule.node);
  if (project.format !== "dbt" || subjects.length < 2) return subjects.flatMap(graph.readersOf);
  const [first = [], ...others] = subjects.map((name) => descendants(graph, graph.readersOf(name)));
  return [...first].filter((name) => others.every((below) => below.has(name)));
}

const waitsFor = (graph: Graph, { kind, subjects }: Assertion): readonly string[] =>
  kind === "test" ? subjects.flatMap(graph.inputsOf) : subjects;

async function chosenFor(ws: Workspace, options: RunOptions): Promise<Assertion[]> {
  const { project, graph, compiler } = ws;
  const goals = selectNodes(project, graph, options);
  const built = options.backfill ? ancestors(graph, goals) : new Set(goals);
  const below = descendants(
    graph,
    goals.filter((name) => compiler.node(name).kind !== "source"),
  );
  // A table that this run leaves stale would fail a check for no fault of the data.
  const isLeftStale = (name: string): boolean => project.format === "native" && below.has(name) && !built.has(name);
  return (await selectAssertions(ws, options)).filter((each) =>
    each.kind === "test" ? each.model !== undefined : !each.subjects.some(isLeftStale),
  );
}

async function evaluate(ws: Workspace, assertion: Assertion): Promise<Verdict> {
  if (assertion.kind === "test") return (await import("./test/test.js")).runTest(ws, assertion, {});
  return runCheck(ws, assertion, assertion.subjects).catch((error: unknown) => {
    if (hasCode(error, NOT_BUILT)) return { status: "skipped" };
    throw error;
  });
}

/** Builds seeds, models and snapshots. What fails a check stops the models that read it, and no others. */
export async function build(ws: Workspace, options: RunOptions = {}): Promise<BuildResult> {
  const hasAny = ws.project.checks.length + ws.project.tests.length > 0;
  const chosen = hasAny ? await chosenFor(ws, options) : [];
  const results = new Map<Assertion, AssertionResult>();
  const gates = chosen.map(
    (each): Gate => ({
      name: `${each.kind} ${each.name}`,
      after: waitsFor(ws.graph, each),
      before: heldBack(ws, each),
      async run() {
        const result = await judged(ws, each, () => evaluate(ws, each));
        results.set(each, result);
        return result.diagnostics;
      },
    }),
  );
  const result = await run(ws, { command: "build", only: () => true, ...options, gates });
  const assertions = chosen.map((each): AssertionResult => {
    const { kind, name, span } = each;
    return results.get(each) ?? { kind, name, span, status: "skipped", diagnostics: [], seconds: 0 };
  });
  return { ...result, assertions };
}
