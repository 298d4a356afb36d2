/**
 * Tables as they would be after writes that the target has not been given. Their rows are computed into staged tables,
 * and only when something reads them.
 */

import type { Span } from "../../core/diagnostic.js";
import { conform, emptyQuery, isEmptyQuery, outputsOf, scan, selectAll } from "../../core/ir/build.js";
import { standIn } from "../../core/ir/clock.js";
import type { Query, Scan } from "../../core/ir/nodes.js";
import { storedColumns } from "../../core/ir/stored.js";
import { mapScans, nodesOf, rewriteQuery, scansOf } from "../../core/ir/walk.js";
import { lazy } from "../../core/lazy.js";
import { seenThrough } from "../../core/maintain/table.js";
import type { Layers } from "../../core/plan/rows-after.js";
import { layersAfter, layersOf, rowsIn } from "../../core/plan/rows-after.js";
import type { Write } from "../../core/plan/write.js";
import { changedColumns } from "../../core/plan/write.js";
import type { Relation, TableName } from "../../core/relation.js";
import { tableKey } from "../../core/relation.js";
import type { TableInfo } from "../../core/result.js";
import type { Field } from "../../core/types.js";
import type { Workspace } from "../workspace.js";
import type { Connection } from "./connection.js";

/** One table, after one write. Both are undefined where it is dropped. */
interface Version {
  readonly serial: number;
  readonly previous: Version | undefined;
  info(): Promise<TableInfo | undefined>;
  layers(): Promise<Layers | undefined>;
}

const NOW = Number.POSITIVE_INFINITY;

export class Draft {
  private readonly versions = new Map<string, Version>();
  private serial = 0;

  constructor(
    private readonly ws: Workspace,
    private readonly target: Connection,
  ) {}

  has(table: TableName): boolean {
    return this.versions.has(tableKey(table));
  }

  /** Whether the query reads a drafted table, also through views. */
  touches(query: Query): boolean {
    return scansOf(query).some(
      ({ relation, input }) => (relation.kind === "table" && this.has(relation)) || this.liesBehind(input),
    );
  }

  async describe(relation: Relation, asOf = NOW): Promise<TableInfo | undefined> {
    const version = this.versionOf(relation, asOf);
    return version ? version.info() : this.target.describe(relation);
  }

  /** The query, reading drafted rows in place of stored ones. */
  async over(query: Query, asOf = NOW): Promise<Query> {
    const drafted = new Map<Scan, Query>();
    for (const scan of scansOf(query)) {
      const rows = await this.rowsFor(scan, asOf);
      if (rows) drafted.set(scan, conform(rows, scan.columns));
    }
    return mapScans(query, (scan) => {
      const rows = drafted.get(scan);
      return rows ? standIn(scan, rows) : scan;
    });
  }

  /** Gives the same write from staged rows, which no longer depends on any other table. */
  write(write: Write): () => Promise<Write> {
    const asOf = this.serial++;
    const staged = async (query: Query): Promise<Query> =>
      isEmptyQuery(query) ? query : this.target.stage(await this.over(await this.readable(query), asOf), "draft");
    const settled = lazy(async (): Promise<Write> => {
      if (write.kind === "view" || !("query" in write)) return write;
      const query = await staged(write.query);
      return "keys" in write ? { ...write, query, keys: await staged(write.keys) } : { ...write, query };
    });
    this.add(write.table, {
      info: () => this.infoAfter(write, asOf),
      layers: async () => this.layersAfter(await settled(), asOf),
    });
    if (write.kind === "swap") this.add(write.from, { info: async () => undefined, layers: async () => undefined });
    return settled;
  }

  /** A table that holds these rows, which need no staging. */
  provide(table: TableName, columns: readonly Field[], rows: () => Promise<Query>): void {
    this.serial++;
    this.add(table, { info: async () => ({ kind: "table", columns }), layers: async () => layersOf(await rows()) });
  }

  private add(table: TableName, { info, layers }: Pick<Version, "info" | "layers">): void {
    const previous = this.versions.get(tableKey(table));
    this.versions.set(tableKey(table), { serial: this.serial, previous, info: lazy(info), layers: lazy(layers) });
  }

  private versionOf(relation: Relation, asOf: number): Version | undefined {
    let version = relation.kind === "table" ? this.versions.get(tableKey(relation)) : undefined;
    while (version && version.serial > asOf) version = version.previous;
    return version;
  }

  /** A drafted table lies behind this view. */
  private liesBehind(name: string): boolean {
    const { compiler, graph } = this.ws;
    const node = compiler.find(name);
    const behind = node ? [...seenThrough(graph, compiler.node, [node.name])].slice(1) : [];
    return behind.some((input) => this.has(compiler.node(input).table));
  }

  private async rowsFor(scan: Scan, asOf: number): Promise<Query | undefined> {
    const version = this.versionOf(scan.relation, asOf);
    if (version) return rowsIn((await version.layers()) ?? layersOf(emptyQuery(scan.columns)), scan);
    if (!this.liesBehind(scan.input)) return undefined;
    return this.over((await this.ws.compiler.model(scan.input)).query, asOf);
  }

  /** SQL that runs as it is written names its tables in its text, where they cannot be replaced. */
  private async readable(query: Query): Promise<Query> {
    const resolved = new Map<Span, Query>();
    for (const each of nodesOf(query).queries)
      if (each.kind === "opaque" && each.reason.code === "verbatim")
        resolved.set(each.span, await this.ws.resolve(each.span));
    return resolved.size === 0
      ? query
      : rewriteQuery(query, { query: (each) => (each.kind === "opaque" && resolved.get(each.span)) || each });
  }

  private async infoAfter(write: Write, asOf: number): Promise<TableInfo | undefined> {
    if (write.kind === "drop") return undefined;
    if (write.kind === "view" || write.kind === "replace-table") {
      const query = outputsOf(write.query).length > 0 ? write.query : await this.readable(write.query);
      return { kind: write.kind === "view" ? "view" : "table", columns: storedColumns(query) };
    }
    const info = await this.describe(write.kind === "swap" ? write.from : write.table, asOf);
    return info && write.kind === "alter" ? { ...info, columns: changedColumns(info.columns, write.changes) } : info;
  }

  private async layersAfter(write: Write, asOf: number): Promise<Layers | undefined> {
    if (write.kind === "drop") return undefined;
    if (write.kind === "view") return layersOf(await this.over(await this.readable(write.query), asOf));
    if (write.kind === "replace-table") return layersOf(write.query);
    const table = write.kind === "swap" ? write.from : write.table;
    const version = this.versionOf(table, asOf);
    const stored = version ? undefined : await this.target.describe(table);
    const before = stored ? layersOf(selectAll(scan(table, stored.columns))) : await version?.layers();
    return before && write.kind !== "swap" ? layersAfter(before, write) : before;
  }
}
