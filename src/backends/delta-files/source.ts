/** Delta tables as DuckDB reads them: their scans and their pieces. */
import { lineageOf } from "../../core/algebra/lineage.js";
import { present } from "../../core/diagnostic.js";
import { digest, type Fingerprints } from "../../core/fingerprint.js";
import type { Query, Scan } from "../../core/ir/nodes.js";
import { mapScans, scansOf } from "../../core/ir/walk.js";
import type { Piece, PieceChoice } from "../backend.js";
import { fingerprintSql } from "../embedded/fingerprint.js";
import type { Session } from "../embedded/session.js";
import { holdsVariant, identityOf } from "./columns.js";
import type { Snapshot } from "./protocol.js";
import { tableSql } from "./scan.js";

export function withoutUnreadVariants(scan: Scan, query: Query): Scan {
  if (!scan.columns.some(holdsVariant)) return scan;
  const { used } = lineageOf(query);
  return { ...scan, columns: scan.columns.filter((column) => used.has(column) || !holdsVariant(column)) };
}

/** Replaces the relation of each scan for which there is SQL. */
export async function expandScans(
  query: Query,
  sqlFor: (scan: Scan) => Promise<string | undefined> | undefined,
): Promise<Query> {
  const expanded = new Map<Scan, Scan>();
  for (const scan of scansOf(query)) {
    const read = withoutUnreadVariants(scan, query);
    const sql = await sqlFor(read);
    if (sql !== undefined) expanded.set(scan, { ...read, relation: { kind: "external", sql } });
  }
  return expanded.size === 0 ? query : mapScans(query, (scan) => expanded.get(scan) ?? scan);
}

/** A piece is a file, so an append costs only its own rows. What it means changes with its deletion vector and the schema. */
export function piecesOf({ metadata, files }: Snapshot): Piece[] {
  const meaning = identityOf(metadata);
  return files.map(({ path, size, modificationTime, deletionVector: vector }) => ({
    id: path,
    stamp: digest([meaning, size, modificationTime, vector?.pathOrInlineDv, vector?.offset]),
  }));
}

export async function fingerprintPiecesOf(
  session: Session,
  snapshot: Snapshot,
  { ids, columns: all, clock }: PieceChoice,
): Promise<Map<string, Fingerprints>> {
  // No model can read a variant, so none depends on one.
  const columns = all.filter((column) => !holdsVariant(column));
  const wanted = new Set(ids);
  const found = new Map<string, Fingerprints>();
  for (const files of snapshot.storage.inGroups(snapshot.files.filter(({ path }) => wanted.has(path)))) {
    const hashed = await session.releasing(async () => {
      const sql = `FROM ${await tableSql(session, { ...snapshot, files }, columns, { numbered: true })}`;
      return fingerprintSql(session, sql, columns, { clock, byPiece: true });
    });
    for (const [index, fingerprints] of hashed) found.set(present(files[Number(index)]).path, fingerprints);
  }
  return found;
}
