/** Builds the nodes of a run in dependency order, and says what became of each. */

import PQueue from "p-queue";
import { NEEDS_INPUTS } from "../../../compiler/compiled.js";
import { isEphemeral } from "../../../compiler/compiler.js";
import type { Diagnostic } from "../../../core/diagnostic.js";
import { hasCode, IngotError, isError, present } from "../../../core/diagnostic.js";
import { ancestors } from "../../../core/graph.js";
import type { Buildable } from "../../../core/maintain/maintainer.js";
import type { Asked } from "../../../core/maintain/situation.js";
import { abilitiesOf } from "../../../core/model/abilities.js";
import type { Gate } from "../../checks/gates.js";
import { buildBatch, faultsOf } from "../../execute/batch.js";
import type { Built } from "../../execute/build.js";
import { buildNode } from "../../execute/build.js";
import type { Rehearsal } from "../../execute/rehearsal.js";
import type { Batch } from "../../execute/schedule.js";
import { schedule } from "../../execute/schedule.js";
import type { Session } from "../../state/session.js";
import type { EngineEvent } from "../../workspace.js";
import { inspect } from "./preflight.js";
import type { NodeResult } from "./report.js";
import { summaryOf } from "./report.js";

const DEFAULT_JOBS = 4;

export interface Agenda {
  readonly nodes: readonly Buildable[];
  /** The models that can be compiled only once their inputs are built. */
  readonly deferred: ReadonlySet<string>;
  /** The nodes that fail without being tried. Their errors have been reported. */
  readonly broken: ReadonlySet<string>;
  readonly gates: readonly Gate[];
  readonly jobs: number | undefined;
  askedOf(name: string): Asked;
}

type Result = Omit<NodeResult, "name" | "kind">;

const resultOf = ({ work, method, commits }: Built): Omit<Result, "seconds"> => ({ ...work, method, commits });

/** A dry run builds nothing, so a template cannot be bound, or perhaps rendered, before its inputs first exist. */
async function lacksInputs({ ws, backend }: Session, node: Buildable): Promise<boolean> {
  const { compiler, graph } = ws;
  if (node.kind !== "model" || node.body.kind !== "template") return false;
  for (const input of [...ancestors(graph, graph.inputsOf(node.name))].map(compiler.node))
    if (compiler.unbuilt.has(input.name) && !isEphemeral(input) && !(await backend.describe(input.table))) return true;
  return false;
}

const unprinted = ({ name, span }: Buildable): Diagnostic => ({
  code: "not-printed",
  model: name,
  span,
  message: `The statements of ${name} depend on what earlier statements do, so they are not all known yet.`,
  help: "Run its inputs first, and print its statements then. What its own hooks make is never known.",
});

export class Run {
  readonly results = new Map<string, NodeResult>();
  readonly diagnostics: Diagnostic[] = [];
  /** The nodes that were built, or found fresh. */
  readonly settled = new Map<Buildable, Built>();
  private readonly startTimes = new Map<string, number>();
  private readonly hooked = new PQueue({ concurrency: 1 });
  private readonly byName: ReadonlyMap<string, Buildable>;

  constructor(
    private readonly session: Session,
    private readonly agenda: Agenda,
    private readonly rehearsal: Rehearsal | undefined,
  ) {
    this.byName = new Map(agenda.nodes.map((node) => [node.name, node]));
  }

  async buildAll(): Promise<void> {
    const { ws } = this.session;
    const { nodes, gates, jobs = ws.project.jobs ?? DEFAULT_JOBS } = this.agenda;
    this.emit({
      kind: "planned",
      models: [...nodes.filter((node) => !isEphemeral(node)), ...gates].map(({ name }) => name),
    });
    await schedule(
      ws.graph,
      new Set(this.byName.keys()),
      { jobs, gates, failFast: ws.failFast },
      {
        build: (batch) => (this.takesTurns(batch) ? this.hooked.add(() => this.build(batch)) : this.build(batch)),
        pass: async (gate) => {
          const findings = await gate.run();
          this.diagnostics.push(...findings);
          return !findings.some(isError);
        },
        skip: (name, blockedBy) => this.skip(name, blockedBy),
      },
    );
  }

  /** In a database, two open transactions conflict if their hooks create one table or update one row. */
  private takesTurns({ names }: Batch): boolean {
    const nodes = names.flatMap((name) => this.byName.get(name) ?? []);
    const { isDatabase } = abilitiesOf(this.session.ws.project.target);
    return isDatabase && nodes.some((node) => node.kind === "model" && node.hooks);
  }

  private emit(event: EngineEvent): void {
    if (!this.rehearsal) this.session.ws.emit(event);
  }

  private finish(name: string, result: Result): void {
    const node = present(this.byName.get(name), "node");
    if (!this.rehearsal || result.status === "fresh") this.session.ws.compiler.unbuilt.delete(name);
    if (isEphemeral(node)) return;
    const full: NodeResult = { ...result, name, kind: node.kind, startedAt: this.startTimes.get(name) };
    this.results.set(name, full);
    this.emit({ kind: "finished", model: name, status: full.status, summary: summaryOf(full), seconds: full.seconds });
  }

  private skip(name: string, blockedBy: string): void {
    const isBroken = this.agenda.broken.has(name);
    this.finish(name, isBroken ? { status: "failed", seconds: 0 } : { status: "skipped", blockedBy, seconds: 0 });
  }

  private async start(node: Buildable): Promise<void> {
    const { ws, options } = this.session;
    ws.signal?.throwIfAborted();
    this.startTimes.set(node.name, Date.now());
    this.emit({ kind: "started", model: node.name });
    if (node.kind !== "model" || !this.agenda.deferred.has(node.name)) return;
    const findings = await inspect(ws, node, options.allowDowngrade);
    if (findings.some(isError)) throw new IngotError(findings);
    this.diagnostics.push(...findings);
  }

  /** Gives the name of what failed. */
  private async build(batch: Batch): Promise<string | undefined> {
    const nodes = batch.names.flatMap((name) => this.byName.get(name) ?? []);
    const broken = nodes.find(({ name }) => this.agenda.broken.has(name));
    if (broken) {
      for (const { name } of nodes) this.skip(name, broken.name);
      return broken.name;
    }
    if (batch.gates.length > 0 && !this.rehearsal) return this.buildGuarded(batch, nodes);
    for (const node of nodes) {
      const started = performance.now();
      const result = await this.buildAlone(node);
      this.finish(node.name, { ...result, seconds: (performance.now() - started) / 1000 });
    }
    return nodes.find(({ name }) => this.results.get(name)?.status === "failed")?.name;
  }

  private async buildAlone(node: Buildable): Promise<Omit<Result, "seconds">> {
    const { session, rehearsal } = this;
    const { ws } = session;
    const connection = rehearsal?.connect(node.name);
    if (connection && rehearsal?.prints) ws.compiler.drafts.set(node.name, connection);
    try {
      await this.start(node);
      if (rehearsal?.prints === false && (await lacksInputs(session, node)))
        return { status: "ran", causes: (await session.backend.describe(node.table)) ? [] : [{ kind: "missing" }] };
      const built = await buildNode(session, node, this.agenda.askedOf(node.name), connection);
      if (rehearsal?.prints && connection?.transcript?.isPartial) ws.warn(unprinted(node));
      this.settled.set(node, built);
      return resultOf(built);
    } catch (error) {
      const faults = faultsOf(ws, node, error);
      const lacksTable = hasCode(error, "missing-table") && rehearsal?.followsScript(node.name);
      if (rehearsal && (lacksTable || hasCode(error, NEEDS_INPUTS) || (await lacksInputs(session, node)))) {
        if (rehearsal.prints) ws.warn(unprinted(node));
        ws.compiler.drafts.delete(node.name);
        return { status: "ran" };
      }
      this.diagnostics.push(...faults);
      return { status: "failed" };
    }
  }

  private async buildGuarded(batch: Batch, nodes: readonly Buildable[]): Promise<string | undefined> {
    const started = new Map<Buildable, number>();
    const { built, failed, diagnostics } = await buildBatch(this.session, {
      batch,
      members: nodes.map((node) => ({ node, asked: this.agenda.askedOf(node.name) })),
      start: (node) => {
        started.set(node, performance.now());
        return this.start(node);
      },
    });
    this.diagnostics.push(...diagnostics);
    const times = [...started.values(), performance.now()];
    for (const [at, node] of nodes.entries()) {
      const [own, seconds] = [built.get(node), Math.max(0, (times[at + 1] ?? 0) - (times[at] ?? 0)) / 1000];
      if (own && failed === undefined) this.settled.set(node, own);
      if (own && (failed === undefined || own.work.status === "fresh"))
        this.finish(node.name, { ...resultOf(own), seconds });
      else if (failed === node.name) this.finish(node.name, { status: "failed", seconds });
      else this.finish(node.name, { status: own ? "failed" : "skipped", blockedBy: failed, seconds });
    }
    return failed;
  }
}
