/**
 * The files of one run. Each glob is listed once, and every statement reads from that list, so that a table is made of
 * the very files whose fingerprints are recorded with it.
 */

import type { Backend, Piece } from "../../backends/backend.js";
import { type FileRead, readOfFiles, withListedReads } from "../../backends/files/listed-reads.js";
import { allFiles, changedFile, isGlob, isLocalGlob } from "../../backends/files/listing.js";
import type { Scan } from "../../core/ir/nodes.js";
import { seenThrough } from "../../core/maintain/table.js";
import type { ProjectNode } from "../../core/model/project.js";
import type { FingerprintsJson } from "../../core/state/content.js";
import { sameClock } from "../../core/state/table.js";
import { type Clock, overlaps, partitionAt } from "../../core/time.js";
import { findNamed } from "../../core/types.js";
import type { Workspace } from "../workspace.js";

export interface HashedPiece extends Piece {
  readonly content: FingerprintsJson;
}

export class HeldFiles {
  /** The target, reading the held files. */
  readonly backend: Backend;
  private readonly listings = new Map<string, readonly Piece[]>();
  /** By the source's name. */
  private readonly hashed = new Map<string, { readonly clock: Clock; readonly pieces: readonly HashedPiece[] }>();
  private readonly nodes: ReadonlyMap<string, ProjectNode>;

  constructor(
    private readonly ws: Workspace,
    target: Backend,
  ) {
    this.nodes = new Map(ws.project.nodes.map((node) => [node.name, node]));
    this.backend = !target.traits.readsFiles
      ? target
      : {
          ...withListedReads(target, (scan) => this.readOf(scan)),
          pieces: async (relation) => (isLocalGlob(relation) ? this.listing(relation.path) : target.pieces(relation)),
        };
  }

  /** Once it is known which partitions each file holds, a scan of some windows leaves the other files unopened. */
  place({ input, clock, columns }: Scan, pieces: readonly HashedPiece[]): void {
    const type = clock && findNamed(columns, clock.column)?.type;
    if (clock && type && type.kind !== "VARCHAR") this.hashed.set(input, { clock, pieces });
  }

  private listing(path: string): readonly Piece[] {
    const files = this.listings.get(path) ?? allFiles(path);
    this.listings.set(path, files);
    return files;
  }

  private readOf(scan: Scan): FileRead | undefined {
    const { relation } = scan;
    if (relation.kind !== "foreign" && !isGlob(relation)) return this.throughViews(scan);
    const pieces = this.piecesFor(scan);
    if (isLocalGlob(relation)) return readOfFiles(scan, pieces ?? this.listing(relation.path));
    // Whoever fetches a remote piece sees to it that it is the one that was listed.
    return pieces && { scan: { ...scan, relation: { ...relation, listed: pieces.map(({ id }) => id) } }, check() {} };
  }

  /** Undefined where any piece may have rows of the scan. */
  private piecesFor({ input, within, clock }: Scan): readonly Piece[] | undefined {
    const known = this.hashed.get(input);
    if (!within || !known || !sameClock(known.clock, clock)) return undefined;
    const isRead = ({ content }: HashedPiece): boolean =>
      content.unplaced.rows > 0 ||
      content.partitions.some(([start]) =>
        within.some((each) => overlaps(each, partitionAt(start, known.clock.grain))),
      );
    return known.pieces.filter(isRead);
  }

  /** A stored view reads its globs itself, so afterwards they must match just what was listed. */
  private throughViews(scan: Scan): FileRead | undefined {
    const { graph, compiler } = this.ws;
    const behind = this.nodes.has(scan.input) ? [...seenThrough(graph, compiler.node, [scan.input])].slice(1) : [];
    const paths = behind
      .map(compiler.node)
      .flatMap((node) => (node.kind === "source" && node.files && isLocalGlob(node.files) ? node.files.path : []));
    if (paths.length === 0) return undefined;
    const held = paths.map((path) => ({ path, files: JSON.stringify(this.listing(path)) }));
    return {
      scan,
      check() {
        const changed = held.find(({ path, files }) => JSON.stringify(allFiles(path)) !== files);
        if (changed) throw changedFile(changed.path);
      },
    };
  }
}
