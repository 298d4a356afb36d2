/** Checks and tests as gates in a run. */

import type { Diagnostic } from "../../core/diagnostic.js";
import { hasCode } from "../../core/diagnostic.js";
import { descendants } from "../../core/graph.js";
import { seenThrough } from "../../core/maintain/table.js";
import type { Check } from "../../core/model/assertions.js";
import type { Workspace } from "../workspace.js";
import { NOT_BUILT, runCheck } from "./check.js";
import type { AssertionResult, Finding } from "./result.js";
import { judged, skipped } from "./result.js";
import type { Assertion } from "./select.js";
import { assertionsOf } from "./select.js";

/** A step between nodes, such as a data check. It is left out if a node that it waits for fails. */
export interface Gate {
  readonly name: string;
  readonly after: readonly string[];
  /** The nodes that wait for it, and that are skipped if it finds an error. */
  readonly before: readonly string[];
  /** The nodes whose new rows nobody may see unless it finds none. */
  readonly guards?: readonly string[];
  run(): Promise<readonly Diagnostic[]>;
  result?(): AssertionResult;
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

/** Whether its failure keeps new rows out of sight. Another tool's tests run after their model, as in that tool. */
export const isGuard = ({ project }: Workspace, assertion: Assertion): boolean =>
  assertion.kind === "check" &&
  assertion.severity === "error" &&
  (assertion.isConstraint === true || !["dbt", "bruin"].includes(project.format));

/** The nodes whose rows it judges. A view shows the new rows of the tables behind it at once, so those count too. */
export function guardedBy(ws: Workspace, assertion: Assertion): readonly string[] {
  const { graph, compiler } = ws;
  if (assertion.kind === "test" || !isGuard(ws, assertion)) return [];
  const names = seenThrough(
    graph,
    compiler.node,
    assertion.rule.kind === "column" ? [assertion.rule.node] : assertion.subjects,
  );
  return [...names].filter((name) => compiler.node(name).kind !== "source");
}

/** A check of a table that is not there is skipped. */
export const checkIfBuilt = (ws: Workspace, check: Assertion & Check): Promise<Finding> =>
  runCheck(ws, check, check.subjects).catch((error: unknown) => {
    if (hasCode(error, NOT_BUILT)) return { status: "skipped" };
    throw error;
  });

const gateOf = (ws: Workspace, assertion: Assertion, run: Gate["run"]): Gate => ({
  name: `${assertion.kind} ${assertion.name}`,
  after: assertion.kind === "test" ? assertion.subjects.flatMap(ws.graph.inputsOf) : assertion.subjects,
  before: heldBack(ws, assertion),
  guards: guardedBy(ws, assertion),
  run,
});

/** A gate that keeps what it found. Until it has run, that is "skipped". */
export function gateFor(
  ws: Workspace,
  assertion: Assertion,
  evaluate: () => Promise<Finding>,
): Gate & { result(): AssertionResult } {
  let result = skipped(assertion);
  const run = async (): Promise<readonly Diagnostic[]> => {
    result = await judged(ws, assertion, evaluate);
    return result.diagnostics;
  };
  return { ...gateOf(ws, assertion, run), result: () => result };
}

/** Those of the checks that pass `wanted` and are guards. */
export async function guardsAmong(ws: Workspace, wanted: (check: Assertion & Check) => boolean): Promise<Gate[]> {
  const all = ws.project.checks.length > 0 ? await assertionsOf(ws) : [];
  return all.flatMap((each) =>
    each.kind === "check" && isGuard(ws, each) && wanted(each) ? gateFor(ws, each, () => checkIfBuilt(ws, each)) : [],
  );
}
