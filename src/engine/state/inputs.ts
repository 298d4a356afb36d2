/** What each input holds during one run. Each is fingerprinted once, for all its readers, before any of them reads it. */

import type { Backend, Reader } from "../../backends/backend.js";
import { failure } from "../../core/diagnostic.js";
import { selectAll } from "../../core/ir/build.js";
import type { Scan } from "../../core/ir/nodes.js";
import { lazy } from "../../core/lazy.js";
import type { InputState } from "../../core/maintain/staleness.js";
import { seenThrough, traitsOf } from "../../core/maintain/table.js";
import type { ProjectNode, Source } from "../../core/model/project.js";
import { hasTemplates } from "../../core/model/strategy.js";
import { type TableName, tableLabel } from "../../core/relation.js";
import type { Content } from "../../core/state/content.js";
import { contentOf, noContent } from "../../core/state/content.js";
import type { Parted } from "../../core/state/document.js";
import { sourceKey, stateKey } from "../../core/state/keys.js";
import type { Clock } from "../../core/time.js";
import type { Workspace } from "../workspace.js";
import type { HeldFiles } from "./held-files.js";
import type { ScriptBook } from "./scripts.js";
import type { SignalJson } from "./signals.js";
import { senseSource } from "./source.js";
import { fingerprintTable, type StateStore } from "./store.js";

/** Its record holds its fingerprints. */
const isRecorded = (node: ProjectNode): boolean =>
  traitsOf(node)?.recordKey === stateKey && traitsOf(node)?.stores === "table";

type Hasher = Pick<Reader, "describe" | "fingerprint">;

async function hashed(reader: Hasher, table: TableName, clock: Clock | undefined): Promise<InputState | undefined> {
  const info = await reader.describe(table);
  return info && { content: contentOf(await fingerprintTable(reader, table, { columns: info.columns, clock }), clock) };
}

export class InputBook {
  private readonly states = new Map<string, () => Promise<InputState>>();
  private readonly nodes: ReadonlyMap<string, ProjectNode>;
  /** The signals that changed, by state key. They only save work, so they are stored once, at the end. */
  readonly signals = new Map<string, Parted>();

  constructor(
    private readonly ws: Workspace,
    private readonly backend: Backend,
    private readonly store: StateStore,
    private readonly options: {
      readonly dryRun?: boolean | undefined;
      readonly rescan?: boolean | undefined;
      readonly files: HeldFiles;
      readonly scripts: ScriptBook;
    },
  ) {
    this.nodes = new Map(ws.project.nodes.map((node) => [node.name, node]));
  }

  /** A maintainer says what its table now holds. It is computed only if someone reads it. */
  publish(name: string, state: () => Promise<InputState>): void {
    this.states.set(name, lazy(state));
  }

  /** For a node whose maintainer keeps no fingerprints. `reader` sees its new rows. */
  publishHashed(node: ProjectNode, reader: () => Hasher, wasWritten: boolean): void {
    this.publish(node.name, async () => {
      if (!this.options.dryRun)
        return { ...(await this.stored(node, reader())), changed: wasWritten ? "all" : undefined };
      return { ...(await this.stored(node)), ...(wasWritten && { pending: "all" }) };
    });
  }

  /** Any table may have been written. */
  forget(): void {
    this.states.clear();
  }

  /** `reader` is the model that scans them. */
  async of(scans: readonly Scan[], reader = ""): Promise<Map<string, InputState>> {
    const states = [...new Map(scans.map((scan) => [scan.input, scan]))].map(async ([name, scan]) => {
      const state = await this.stateOf(scan);
      const waits = this.waitsUnseen(this.nodes.has(name) ? name : reader) && this.nodes.get(name)?.kind !== "model";
      return [name, waits ? { ...state, pending: "all" as const } : state] as const;
    });
    return new Map(await Promise.all(states));
  }

  /** In a dry run: it reads, through a view or a macro of the target, a model that would be built first. */
  private waitsUnseen(name: string): boolean {
    const { hiddenInputs, unbuilt } = this.ws.compiler;
    return this.options.dryRun === true && (hiddenInputs.get(name) ?? []).some((input) => unbuilt.has(input));
  }

  private stateOf(scan: Scan): Promise<InputState> {
    const node = this.nodes.get(scan.input);
    const undeclared = async (): Promise<InputState> => ({
      content: { ...noContent, unplaced: (await this.backend.fingerprint(selectAll(scan))).unplaced },
      keepsNoLog: true,
    });
    // Two table functions may have one label.
    if (!node && scan.relation.kind !== "table") return undeclared();
    const { scripts, dryRun } = this.options;
    const isTouched = scan.relation.kind === "table" && scripts.hasNamed(scan.relation);
    if (isTouched && dryRun) return Promise.resolve({ content: noContent, pending: "all" });
    const key = isTouched ? `${scan.input} after ${scripts.version}` : scan.input;
    const found = (): Promise<InputState> => {
      if (!node || (isTouched && hasTemplates(this.ws.project))) return undeclared();
      return isTouched ? this.touched(node) : this.unselected(node, scan);
    };
    const state = this.states.get(key) ?? lazy(found);
    this.states.set(key, state);
    return state();
  }

  /** After a hook, no record or signal tells what it holds. Its readers still need that partition by partition. */
  private async touched({ name }: ProjectNode): Promise<InputState> {
    const { compiler } = this.ws;
    const [scan, reader] = [await compiler.scanOf(name), compiler.drafts.get(name) ?? this.backend];
    const found = await reader.fingerprint(selectAll(scan), { clock: scan.clock });
    return { content: contentOf(found, scan.clock), changed: "all", keepsNoLog: true };
  }

  /** A view that the run leaves alone still shows the new rows of the tables behind it. */
  private async unselected(node: ProjectNode, scan: Scan): Promise<InputState> {
    const { compiler, graph, project } = this.ws;
    // A template's scan has the columns that the table has now, and no clock.
    if (node.kind === "source")
      return { content: await this.source(node, hasTemplates(project) ? scan : await compiler.scanOf(node.name)) };
    if (!this.options.dryRun) return this.stored(node, compiler.drafts.get(node.name));
    const behind = traitsOf(node)?.stores === "view" ? seenThrough(graph, compiler.node, [node.name]) : [];
    const waits = [...behind].some((name) => compiler.unbuilt.has(name));
    return { ...(await this.stored(node)), ...(waits && { pending: "all" }) };
  }

  private async stored(node: ProjectNode, reader: Hasher = this.backend): Promise<InputState> {
    const state = await (hasTemplates(this.ws.project) ? this.asItIs(node, reader) : this.built(node, reader));
    if (state) return state;
    if (this.options.dryRun) return { content: noContent, pending: "all" };
    throw failure({
      code: "input-not-built",
      span: node.span,
      message: `${node.name} has not been built: there is no ${tableLabel(node.table)} on target ${this.ws.project.target.name}.`,
      help:
        node.kind === "seed"
          ? "Run `ingot seed`, or `ingot build`."
          : "Put + before the selector to build its inputs too.",
    });
  }

  private async built(node: ProjectNode, reader: Hasher): Promise<InputState | undefined> {
    const { columns, clock } = await this.ws.compiler.scanOf(node.name);
    const found = isRecorded(node) ? await this.store.find(node.table, clock, columns) : undefined;
    return found?.kind === "table" ? { content: found.content } : hashed(reader, node.table, clock);
  }

  /** Another tool's table has the columns that it was last given, whatever its template says by now. */
  private async asItIs(node: ProjectNode, reader: Hasher): Promise<InputState | undefined> {
    const recorded = isRecorded(node) ? await this.store.recorded(node.table) : undefined;
    const found = recorded && (await this.store.find(node.table, undefined, recorded.columns));
    if (found?.kind === "table") return { content: found.content, keepsNoLog: !found.whole?.keyed };
    const state = await hashed(reader, node.table, undefined);
    return state && { ...state, keepsNoLog: true };
  }

  private async source(source: Source, scan: Scan): Promise<Content> {
    const key = sourceKey(source.name);
    const { rescan, files } = this.options;
    const previous = rescan ? undefined : await this.store.open<SignalJson>(key, true);
    const { content, signal } = await senseSource(this.ws, source, scan, previous, files);
    if (signal && (await this.store.differs(key, signal))) this.signals.set(key, signal);
    return content;
  }
}
