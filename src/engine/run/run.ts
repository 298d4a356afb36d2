/** One run: compile what is selected, refuse or go on, build in dependency order, and leave a manifest. */

import { NEEDS_INPUTS } from "../../compiler/compiled.js";
import { isEphemeral } from "../../compiler/compiler.js";
import { inferredRecords } from "../../compiler/files/memory.js";
import { withHiddenReads } from "../../compiler/hidden-reads.js";
import { type Diagnostic, hasCode, IngotError, isError, present } from "../../core/diagnostic.js";
import { descendants } from "../../core/graph.js";
import type { Model, NodeRun, Project, ProjectNode, Seed } from "../../core/model/project.js";
import { writeManifest } from "../commands/history.js";
import { runAll } from "../loads/hooks.js";
import type { Admission } from "../safety/admit.js";
import type { Workspace } from "../workspace.js";
import { admitRun } from "./admission.js";
import { buildNode } from "./build-node.js";
import { type Chosen, choose, type RunOptions } from "./choose.js";
import { inspect, type Preflight, preflight } from "./preflight.js";
import { downstreamOf, type Propagated, upstreamOf } from "./propagate.js";
import { type NodeResult, type RunResult, summaryOf } from "./report.js";
import { type Gate, schedule } from "./schedule.js";
import { type Session, sessionFor } from "./session.js";
import { type Settled, tidy } from "./tidy.js";
import type { Asked } from "./unit.js";

const DEFAULT_JOBS = 4;

const isModel = (node: ProjectNode): node is Model => node.kind === "model";

async function projectHooks({ ws, options }: Session, when: "start" | "end", nodes: readonly NodeRun[]): Promise<void> {
  const context = ws.renderContext();
  if (!options.dryRun) await runAll(ws.project.hooks?.(when, context, nodes), context);
}

async function keepSignals({ ws, backend, inputs, options }: Session): Promise<void> {
  const records = [...inputs.signals, ...inferredRecords(ws)];
  if (options.dryRun || records.length === 0) return;
  await backend.transaction(async (transaction) => {
    for (const [key, document] of records) await transaction.putState(key, { document });
  });
}

interface Execution {
  readonly nodes: readonly (Model | Seed)[];
  readonly deferred: ReadonlySet<string>;
  /** A dry run goes on past these, to report on the other nodes. */
  readonly refusals: readonly Diagnostic[];
  askedOf(name: string): Asked;
}

async function execute(
  session: Session,
  options: RunOptions,
  { nodes, deferred, refusals, askedOf }: Execution,
): Promise<Pick<RunResult, "nodes" | "diagnostics">> {
  const { ws } = session;
  const settled: Settled[] = [];
  const byName = new Map(nodes.map((node) => [node.name, node]));
  const results = new Map<string, NodeResult>();
  const diagnostics: Diagnostic[] = [];

  function finish(name: string, result: Omit<NodeResult, "name" | "kind">): void {
    const node = ws.compiler.node(name);
    if (isEphemeral(node)) return;
    const full: NodeResult = { ...result, name, kind: node.kind === "seed" ? "seed" : "model" };
    results.set(name, full);
    if (!options.dryRun)
      ws.emit({ kind: "finished", model: name, status: full.status, summary: summaryOf(full), seconds: full.seconds });
  }

  async function attempt(node: Model | Seed): Promise<Omit<NodeResult, "name" | "kind" | "seconds">> {
    try {
      const findings = isModel(node) && deferred.has(node.name) ? await inspect(ws, node, options.allowDowngrade) : [];
      const objections = [...findings, ...refusals.filter(({ model }) => model === node.name)];
      if (objections.some(isError)) throw new IngotError(objections);
      diagnostics.push(...findings);
      const outcome = await buildNode(session, node, askedOf(node.name));
      settled.push({ node, outcome });
      return outcome;
    } catch (error) {
      if (options.dryRun && hasCode(error, NEEDS_INPUTS)) return { status: "ran" };
      if (!(error instanceof IngotError) || ws.signal?.aborted) throw error;
      diagnostics.push(
        ...error.diagnostics.map((each) => ({ ...each, span: each.span ?? node.span, model: node.name })),
      );
      return { status: "failed" };
    }
  }

  async function run(name: string): Promise<boolean> {
    ws.signal?.throwIfAborted();
    const started = performance.now();
    if (!options.dryRun) ws.emit({ kind: "started", model: name });
    const outcome = await attempt(present(byName.get(name), "node"));
    if (!options.dryRun || outcome.status === "fresh") ws.compiler.unbuilt.delete(name);
    finish(name, { ...outcome, seconds: (performance.now() - started) / 1000 });
    return outcome.status !== "failed";
  }

  async function pass(gate: Gate): Promise<boolean> {
    const findings = await gate.run();
    diagnostics.push(...findings);
    return !findings.some(isError);
  }

  const { gates = [] } = options;
  const planned = [...nodes.filter((node) => !isEphemeral(node)), ...gates].map(({ name }) => name);
  if (!options.dryRun) ws.emit({ kind: "planned", models: planned });
  await projectHooks(session, "start", nodes);
  await schedule(ws.graph, new Set(byName.keys()), options.jobs ?? ws.project.jobs ?? DEFAULT_JOBS, {
    gates,
    run: (step) => (typeof step === "string" ? run(step) : pass(step)),
    skip: (name, blockedBy) => finish(name, { status: "skipped", blockedBy, seconds: 0 }),
  });
  // A model that failed for want of the target has said so already.
  const failed = diagnostics.some(isError);
  await keepSignals(session)
    .then(() => (options.dryRun ? undefined : tidy(session, settled)))
    .then(() => projectHooks(session, "end", [...results.values()]))
    .catch((error: unknown) => {
      if (!(error instanceof IngotError)) throw error;
      if (!failed) diagnostics.push(...error.diagnostics);
    });
  return { nodes: nodes.flatMap(({ name }) => results.get(name) ?? []), diagnostics };
}

/** The tables that were not in the run and rest on one that it changed. */
function leftOutOf({ graph, compiler }: Workspace, results: readonly NodeResult[]): string[] {
  const ran = new Set(results.map(({ name }) => name));
  const changed = results.filter(({ status, changed }) => status === "ran" && changed !== 0).map(({ name }) => name);
  const below = descendants(graph, changed);
  return graph.order.filter((name) => {
    const node = below.has(name) && !ran.has(name) ? compiler.node(name) : undefined;
    return node?.kind === "model" && node.body.kind === "sql" && node.strategy.kind !== "view" && !isEphemeral(node);
  });
}

function refused(nodes: readonly (Model | Seed)[], diagnostics: readonly Diagnostic[]): RunResult {
  const faulty = new Set(diagnostics.filter(isError).map(({ model }) => model));
  const results = nodes
    .filter((node) => !isEphemeral(node))
    .map(({ name, kind }): NodeResult => ({ name, kind, status: faulty.has(name) ? "failed" : "skipped", seconds: 0 }));
  return { status: "error", nodes: results, diagnostics, leftOut: [] };
}

const isBuiltByTime = ({ strategy }: Model): boolean =>
  strategy.kind === "load" ? strategy.method.kind === "microbatch" : ["partition", "key"].includes(strategy.kind);

const idleWindow = (format: Project["format"]): Diagnostic => ({
  code: "idle-flag",
  message: `The window has no effect: no selected model is ${format === "dbt" ? "a microbatch model" : "built by partition"}.`,
  help: format === "bruin" ? "Give the window to openWorkspace too." : "Leave it out, or select such a model.",
});

/** Passes the gate. An environment first takes copies of production's tables, and the gate then judges those too. */
async function enter(
  ws: Workspace,
  options: RunOptions,
  nodes: Chosen["nodes"],
): Promise<Admission & { readonly session: Session }> {
  const apply = async (): ReturnType<typeof enter> => {
    const session = await sessionFor(ws, options, nodes);
    return { session, ...(await admitRun(session, nodes)) };
  };
  const first = await apply();
  if (!ws.environment || options.dryRun || first.refusals.length > 0) return first;
  await ws.environment.prepare(nodes, first.session.allowed.discards);
  return apply();
}

async function proceed(
  ws: Workspace,
  options: RunOptions,
  { goals, landings, nodes }: Chosen,
  { diagnostics, deferred }: Preflight,
): Promise<RunResult> {
  const { window } = options;
  const { session, refusals, claim } = await enter(ws, options, nodes);
  if (refusals.length > 0 && !options.dryRun) return refused(nodes, [...diagnostics, ...refusals]);
  if (!options.dryRun) await claim();

  const known = nodes.filter(isModel).filter(({ name }) => !deferred.has(name));
  const dirty: Propagated | undefined = landings && (await downstreamOf(ws, known, landings));
  const asked = dirty?.asked ?? (options.backfill && window ? await upstreamOf(ws, known, goals, window) : undefined);
  const otherwise: Asked = window && !asked ? { kind: "window", window } : { kind: "stale" };
  const done = await execute(session, options, {
    nodes,
    deferred,
    refusals,
    askedOf: (name) => asked?.get(name) ?? otherwise,
  });
  const all = [...diagnostics, ...done.diagnostics];
  return {
    status: all.some(isError) ? "error" : "ok",
    nodes: done.nodes,
    diagnostics: all,
    dirty,
    leftOut: leftOutOf(ws, done.nodes),
  };
}

async function perform(ws: Workspace, options: RunOptions, chosen: Chosen): Promise<RunResult> {
  const models = chosen.nodes.filter(isModel);
  if (options.window && !ws.project.window && !models.some(isBuiltByTime)) ws.warn(idleWindow(ws.project.format));
  const found = await preflight(ws, models, options.allowDowngrade);
  if (found.diagnostics.some(isError)) return refused(chosen.nodes, found.diagnostics);
  return (await ws.backend()).withPinnedInputs(() => proceed(ws, options, chosen, found));
}

/** A refusal or a failed model is in the result. Bad options and an unreachable target throw an `IngotError`. */
export async function run(opened: Workspace, options: RunOptions = {}): Promise<RunResult> {
  const ws = await withHiddenReads(opened);
  const chosen = await choose(ws, options);
  const startedAt = Date.now();
  for (const { name } of chosen.nodes) ws.compiler.unbuilt.add(name);
  try {
    const result = await perform(ws, options, chosen);
    const command = `${options.command ?? "run"}${ws.environment ? ` --env ${ws.environment.name}` : ""}`;
    const started = result.nodes.some(({ seconds }) => seconds > 0);
    if (started && !options.dryRun) await writeManifest(ws, { command, startedAt, window: options.window }, result);
    return result;
  } finally {
    ws.compiler.unbuilt.clear();
  }
}
