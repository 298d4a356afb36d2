/** One run: compile what is selected, pass the gate, build in dependency order, and leave a manifest. */

import { isEphemeral } from "../../../compiler/compiler.js";
import { inferredRecords } from "../../../compiler/files/memory.js";
import { withHiddenReads } from "../../../compiler/hidden-reads.js";
import type { Diagnostic } from "../../../core/diagnostic.js";
import { IngotError, isError } from "../../../core/diagnostic.js";
import { ancestors, descendants } from "../../../core/graph.js";
import type { Buildable } from "../../../core/maintain/maintainer.js";
import type { Asked } from "../../../core/maintain/situation.js";
import { maintainerOf } from "../../../core/maintain/table.js";
import type { Model, Project, ProjectNode } from "../../../core/model/project.js";
import { commit, just } from "../../../core/plan/plan.js";
import { type TableName, tableLabel } from "../../../core/relation.js";
import type { Gate } from "../../checks/gates.js";
import { guardsAmong } from "../../checks/gates.js";
import { endingsOf } from "../../checks/result.js";
import type { Connection } from "../../execute/connection.js";
import { connect } from "../../execute/connection.js";
import type { Commit } from "../../execute/executor.js";
import { Executor, execute } from "../../execute/executor.js";
import { outlineRecords } from "../../execute/outlines.js";
import { Rehearsal } from "../../execute/rehearsal.js";
import { voiding } from "../../execute/scripts.js";
import type { Move } from "../../safety/moves.js";
import { enrolment } from "../../safety/roster.js";
import type { Session } from "../../state/session.js";
import type { Workspace } from "../../workspace.js";
import { writeManifest } from "../history/manifests.js";
import { type Entered, enter } from "./admission.js";
import type { Agenda } from "./build-all.js";
import { Run } from "./build-all.js";
import type { Chosen, RunOptions } from "./choose.js";
import { choose } from "./choose.js";
import { projectHooks } from "./hooks.js";
import { settlingLogs } from "./logs.js";
import { followRenames, mendViews, moveTables } from "./moving.js";
import { raisingStorage } from "./outgrown.js";
import type { Preflight } from "./preflight.js";
import { preflight } from "./preflight.js";
import type { Propagated } from "./propagate.js";
import { downstreamOf, upstreamOf } from "./propagate.js";
import type { NodeResult, RunResult } from "./report.js";
import { tidying } from "./tidy.js";

const isModel = (node: ProjectNode): node is Model => node.kind === "model";

async function keepSignals(session: Session, { settled }: Run, found: readonly Diagnostic[]): Promise<void> {
  const { ws, backend, store, inputs, expiry } = session;
  const inferred = [...inferredRecords(ws), ...(await outlineRecords(session, settled))];
  const records = [...inputs.signals, ...(found.some(({ code }) => code === "loses-history") ? [] : expiry.recut)];
  if (records.length + inferred.length === 0) return;
  await backend.transaction(async (transaction) => {
    for (const [key, record] of records) await store.put(transaction, key, record);
    for (const [key, document] of inferred) await transaction.putState(key, { document });
  });
}

async function tidy(
  session: Session,
  { settled }: Run,
  connection: Connection,
  waiting: readonly TableName[],
): Promise<readonly Commit[]> {
  const executor = new Executor(session, connection);
  const logs = await executor.run(settlingLogs(session, settled));
  await executor.run(just([...(await tidying(session, settled, logs, waiting)), commit]));
  return executor.commits;
}

function withMove(result: NodeResult, moves: readonly Move[]): NodeResult {
  const move = moves.find(({ model }) => model.name === result.name);
  if (!move) return result;
  const moved = { kind: "moved", from: tableLabel(move.from), to: tableLabel(move.model.table) } as const;
  // A view is defined anew, but it is no new model.
  const others = result.causes?.filter(({ kind }) => kind !== "missing") ?? [];
  return { ...result, causes: [moved, ...others], movedFrom: move.isCopied ? undefined : move.from };
}

type Done = Pick<RunResult, "nodes" | "diagnostics" | "before" | "after">;

async function carryOut(
  { session, moves, waiting }: Entered,
  agenda: Agenda,
  rehearsal: Rehearsal | undefined,
): Promise<Done> {
  const { ws, backend } = session;
  const connection = (): Connection => rehearsal?.connect() ?? connect(ws, backend);
  const unsound = descendants(ws.graph, agenda.broken);
  const isSilent = rehearsal?.prints === false;
  const copies = rehearsal?.prints
    ? await ws.environment?.preparation(agenda.nodes, session.allowed.discards)
    : undefined;
  const before = [
    ...(copies ? await execute(session, copies, connection()) : []),
    ...(rehearsal ? await moveTables(session, moves, connection()) : []),
  ];
  const sound = agenda.nodes.filter(({ name }) => !unsound.has(name) && !agenda.deferred.has(name));
  await followRenames(session, sound, connection());
  before.push(...(await mendViews(session, moves, (view) => !sound.includes(view), connection)));
  if (!isSilent) before.push(...(await projectHooks(session, connection(), "start", agenda.nodes)));
  const run = new Run(session, agenda, rehearsal);
  await run.buildAll();

  const [after, diagnostics]: [Commit[], Diagnostic[]] = [[], run.diagnostics];
  try {
    // One that a check guards must not be published without it.
    const isSkipped = (view: Model): boolean =>
      sound.includes(view) &&
      run.results.get(view.name)?.status === "skipped" &&
      !agenda.gates.some(({ guards }) => guards?.includes(view.name));
    after.push(...(await mendViews(session, moves, isSkipped, connection)));
    if (!rehearsal) await keepSignals(session, run, diagnostics);
    if (!isSilent) after.push(...(await tidy(session, run, connection(), waiting)));
    const results = [...run.results.values(), ...agenda.gates.flatMap((gate) => gate.result?.() ?? [])];
    if (!isSilent) after.push(...(await projectHooks(session, connection(), "end", endingsOf(results, diagnostics))));
  } catch (error) {
    if (!(error instanceof IngotError)) throw error;
    // A model that failed for want of the target has said so already.
    if (!diagnostics.some(isError)) diagnostics.push(...error.diagnostics);
  }
  const nodes = agenda.nodes.flatMap(({ name }) => run.results.get(name) ?? []);
  return { nodes: nodes.map((result) => withMove(result, moves)), diagnostics, before, after };
}

/** The tables that were not in the run and rest on one that it changed. */
function leftOutOf({ graph, compiler }: Workspace, results: readonly NodeResult[]): string[] {
  const ran = new Set(results.map(({ name }) => name));
  const changed = results.filter(({ status, changed }) => status === "ran" && changed !== 0).map(({ name }) => name);
  const below = descendants(graph, changed);
  return graph.order.filter((name) => {
    const node = below.has(name) && !ran.has(name) ? compiler.node(name) : undefined;
    return node?.kind === "model" && node.body.kind === "sql" && maintainerOf(node).stores === "table";
  });
}

const faultyIn = (diagnostics: readonly Diagnostic[]): Set<string> =>
  new Set(diagnostics.filter(isError).flatMap(({ model }) => model ?? []));

function refused(nodes: readonly Buildable[], diagnostics: readonly Diagnostic[]): RunResult {
  const faulty = faultyIn(diagnostics);
  const results = nodes
    .filter((node) => !isEphemeral(node))
    .map(({ name, kind }): NodeResult => ({ name, kind, status: faulty.has(name) ? "failed" : "skipped", seconds: 0 }));
  return { status: "error", nodes: results, diagnostics, leftOut: [] };
}

const idleWindow = (format: Project["format"]): Diagnostic => ({
  code: "idle-flag",
  message: `The window has no effect: no selected model is ${format === "dbt" ? "a microbatch model" : "built by partition"}.`,
  help: format === "bruin" ? "Give the window to openWorkspace too." : "Leave it out, or select such a model.",
});

/** The gate, guarding only what it can. A check that reads one of the `unsound` models is left out, and guards nothing. */
function asFarAsPossible(ws: Workspace, gate: Gate, unsound: ReadonlySet<string>): Gate {
  const { graph, compiler } = ws;
  const { name, after, guards = [] } = gate;
  if (after.some((each) => unsound.has(each))) return { ...gate, guards: [] };
  if (compiler.hiddenInputs.size === 0) return gate;
  // The target's views and macros show only published rows, so what is read through one cannot wait for a later check.
  const early = ancestors(
    graph,
    [...ancestors(graph, after)].flatMap((each) => compiler.hiddenInputs.get(each) ?? []),
  );
  for (const model of guards.filter((each) => early.has(each))) {
    const message = `${model} is published before ${name} has run, since a model that this checks reads it through a view or a macro of the database.`;
    ws.warn({
      code: "published-early",
      model,
      span: compiler.node(model).span,
      message,
      help: `Read ${model} by its address.`,
    });
  }
  return { ...gate, guards: guards.filter((each) => !early.has(each)) };
}

/** An enforced contract protects its table under any command. */
async function gatesFor(
  ws: Workspace,
  { gates = [], dryRun }: RunOptions,
  nodes: readonly Buildable[],
): Promise<readonly Gate[]> {
  const names = new Set(nodes.flatMap((node) => (node.kind === "model" && node.contract ? node.name : [])));
  if (dryRun || names.size === 0) return gates;
  const constraints = await guardsAmong(
    ws,
    (check) => check.isConstraint === true && check.subjects.some((name) => names.has(name)),
  );
  return [...gates, ...constraints.filter(({ name }) => !gates.some((gate) => gate.name === name))];
}

async function proceed(
  ws: Workspace,
  options: RunOptions,
  { goals, landings, nodes }: Chosen,
  { diagnostics, deferred, broken }: Preflight,
  sound: readonly Buildable[],
  finished: ReadonlySet<string>,
): Promise<RunResult> {
  const { window, dryRun, statements = false, jobs } = options;
  const entered = await enter(ws, options, sound);
  const { session, refusals, claim } = entered;
  // A dry run goes on past a refusal, to report on the other nodes.
  if (refusals.length > 0 && !dryRun) return refused(nodes, [...diagnostics, ...refusals]);
  if (!dryRun) await claim(await enrolment(session, sound));

  const known = sound.filter(isModel).filter(({ name }) => !deferred.has(name));
  const dirty: Propagated | undefined = landings && (await downstreamOf(ws, known, landings));
  const asked = dirty?.asked ?? (options.backfill && window ? await upstreamOf(ws, known, goals, window) : undefined);
  const otherwise: Asked = window && !asked ? { kind: "window", window } : { kind: "stale" };
  const unsound = descendants(ws.graph, broken);
  const agenda: Agenda = {
    nodes: nodes.filter(({ name }) => !finished.has(name)),
    deferred,
    broken: new Set([...broken, ...faultyIn(refusals)]),
    gates: (await gatesFor(ws, options, sound)).map((gate) => asFarAsPossible(ws, gate, unsound)),
    jobs,
    askedOf: (name) => asked?.get(name) ?? otherwise,
  };
  const rehearsal = dryRun ? new Rehearsal(ws, session.backend, statements) : undefined;
  const done = await carryOut(entered, agenda, rehearsal).finally(() => rehearsal?.close() ?? voiding(session));
  const all = [...diagnostics, ...refusals, ...done.diagnostics];
  return {
    ...done,
    status: all.some(isError) ? "error" : "ok",
    diagnostics: all,
    dirty,
    leftOut: leftOutOf(ws, done.nodes),
  };
}

async function perform(ws: Workspace, options: RunOptions, chosen: Chosen): Promise<RunResult> {
  const models = chosen.nodes.filter(isModel);
  if (options.window && !ws.project.window && !models.some((model) => maintainerOf(model).takesWindow?.(model)))
    ws.warn(idleWindow(ws.project.format));
  const found = await preflight(ws, models, options.allowDowngrade);
  // A model that does not compile skips only its readers.
  const unsound = descendants(ws.graph, found.broken);
  const sound = chosen.nodes.filter(({ name }) => !unsound.has(name));
  if (found.broken.size > 0 && sound.every(isEphemeral)) return refused(chosen.nodes, found.diagnostics);
  const backend = await ws.backend();
  return raisingStorage(ws, (done) => backend.withPinnedInputs(() => proceed(ws, options, chosen, found, sound, done)));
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
    if (started && !options.dryRun) await writeManifest(ws, { ...options, command, startedAt }, result);
    return result;
  } finally {
    ws.compiler.unbuilt.clear();
    ws.compiler.drafts.clear();
  }
}
