/** What each input holds during one run. Each is fingerprinted once, for all its readers, before any of them reads it. */

import type { Backend } from "../../backends/backend.js";
import { failure } from "../../core/diagnostic.js";
import type { Fingerprints } from "../../core/fingerprint.js";
import { selectAll } from "../../core/ir/build.js";
import type { Scan } from "../../core/ir/nodes.js";
import { lazy } from "../../core/lazy.js";
import type { ProjectNode, Source } from "../../core/model/project.js";
import type { InputState } from "../../core/plan/staleness.js";
import { tableLabel } from "../../core/relation.js";
import { sourceKey } from "../../core/state/keys.js";
import { noContent } from "../../core/state/table.js";
import type { Workspace } from "../workspace.js";
import type { HeldFiles } from "./held-files.js";
import { fingerprintTable, type Ledger } from "./ledger.js";
import { senseSource } from "./source.js";

/** Its record holds its fingerprints. */
const isRecorded = (node: ProjectNode): boolean =>
  node.kind === "model" && node.body.kind === "sql" && ["table", "partition", "key"].includes(node.strategy.kind);

export class InputBook {
  private readonly states = new Map<string, () => Promise<InputState>>();
  private readonly nodes: ReadonlyMap<string, ProjectNode>;
  /** The signals that changed, by state key. They only save work, so they are stored once, at the end. */
  readonly signals = new Map<string, string>();

  constructor(
    private readonly ws: Workspace,
    private readonly backend: Backend,
    private readonly ledger: Ledger,
    private readonly options: {
      readonly dryRun?: boolean | undefined;
      readonly rescan?: boolean | undefined;
      readonly files: HeldFiles;
    },
  ) {
    this.nodes = new Map(ws.project.nodes.map((node) => [node.name, node]));
  }

  /** A builder says what its table now holds. It is computed only if someone reads it. */
  publish(name: string, state: () => Promise<InputState>): void {
    this.states.set(name, lazy(state));
  }

  /** For a node that was written by a builder that keeps no fingerprints. */
  publishRewritten(node: ProjectNode): void {
    if (this.states.has(node.name)) return;
    this.publish(node.name, async () => ({
      ...(await this.stored(node)),
      [this.options.dryRun ? "pending" : "changed"]: "all",
    }));
  }

  async of(scans: readonly Scan[]): Promise<Map<string, InputState>> {
    const distinct = new Map(scans.map((scan) => [scan.input, scan]));
    return new Map(
      await Promise.all([...distinct].map(async ([name, scan]) => [name, await this.stateOf(scan)] as const)),
    );
  }

  private stateOf(scan: Scan): Promise<InputState> {
    const node = this.nodes.get(scan.input);
    const undeclared = async (): Promise<InputState> => ({ content: await this.backend.fingerprint(selectAll(scan)) });
    // Two table functions may have one label.
    if (!node && scan.relation.kind !== "table") return undeclared();
    const state = this.states.get(scan.input) ?? lazy(node ? () => this.stored(node) : undeclared);
    this.states.set(scan.input, state);
    return state();
  }

  async stored(node: ProjectNode): Promise<InputState> {
    if (node.kind === "source") return { content: await this.source(node) };
    const content = await this.built(node);
    if (content) return { content };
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

  private async built(node: ProjectNode): Promise<Fingerprints | undefined> {
    const { columns, clock } = await this.ws.compiler.scanOf(node.name);
    const found = isRecorded(node) ? await this.ledger.find(node.table, clock, columns) : undefined;
    if (found?.kind === "table") return found.content;
    const info = await this.backend.describe(node.table);
    return info && fingerprintTable(this.backend, node.table, { columns: info.columns, clock });
  }

  private async source(source: Source): Promise<Fingerprints> {
    const key = sourceKey(source.name);
    const previous = (await this.ledger.record(key))?.document;
    const { rescan = false, files } = this.options;
    const sensed = await senseSource(this.ws, source, { previous, rescan, files });
    if (sensed.document !== undefined && sensed.document !== previous) this.signals.set(key, sensed.document);
    return sensed.content;
  }
}
