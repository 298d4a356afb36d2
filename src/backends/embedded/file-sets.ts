/** Parquet, CSV and JSON files that are read in place: their columns, and which of them changed. */
import type { Fingerprints } from "../../core/fingerprint.js";
import type { FileSet } from "../../core/relation.js";
import type { TableInfo } from "../../core/result.js";
import type { Clock } from "../../core/time.js";
import type { Field } from "../../core/types.js";
import { printFiles } from "../../dialects/duckdb/files.js";
import type { Piece } from "../backend.js";
import { allFiles, listGlob } from "../files/listing.js";
import { fingerprintSql } from "./fingerprint.js";
import type { Session } from "./session.js";

export const filePieces = async (_session: Session, { path }: FileSet): Promise<readonly Piece[]> => allFiles(path);

/** The declared columns. Without any, those that the listed files have, or else the last file of the glob. */
export async function describeFiles(session: Session, files: FileSet): Promise<TableInfo | undefined> {
  if (files.columns?.length) return { kind: "table", columns: files.columns };
  const last = (): string[] =>
    listGlob(files.path)
      .files.slice(-1)
      .map(({ id }) => id);
  const listed = files.listed ?? last();
  if (listed.length === 0) return undefined;
  return { kind: "table", columns: await session.columns(`FROM ${printFiles({ ...files, listed })}`) };
}

export async function fingerprintFiles(
  session: Session,
  files: FileSet,
  options: { readonly ids: readonly string[]; readonly columns: readonly Field[]; readonly clock?: Clock | undefined },
): Promise<ReadonlyMap<string, Fingerprints>> {
  const { ids, columns, clock } = options;
  if (ids.length === 0) return new Map();
  const sql = `FROM ${printFiles({ ...files, columns, listed: ids }, { withFile: true })}`;
  return fingerprintSql(session, sql, columns, { clock, byPiece: true });
}
