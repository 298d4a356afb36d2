/** Parquet, CSV and JSON files that are read in place: their columns, and which of them changed. */
import { statSync } from "node:fs";
import type { Fingerprints } from "../../core/fingerprint.js";
import type { FileSet } from "../../core/relation.js";
import type { TableInfo } from "../../core/result.js";
import type { Clock } from "../../core/time.js";
import { type Field, findNamed } from "../../core/types.js";
import { printFiles } from "../../dialects/duckdb/files.js";
import type { Piece } from "../backend.js";
import { fingerprintSql } from "./fingerprint.js";
import type { Session } from "./session.js";

const isRemote = ({ path }: FileSet): boolean => path.includes("://");

/** DuckDB expands the glob, so that these are the very files that a scan reads. */
async function listFiles(session: Session, { path }: FileSet): Promise<string[]> {
  return (await session.texts("SELECT DISTINCT file FROM glob($1) ORDER BY file", [path])).map(([file]) => file ?? "");
}

export async function filePieces(session: Session, files: FileSet): Promise<Piece[] | undefined> {
  if (isRemote(files)) return undefined;
  return (await listFiles(session, files)).flatMap((id) => {
    const stats = statSync(id, { bigint: true, throwIfNoEntry: false });
    return stats ? [{ id, stamp: `${stats.size}:${stats.mtimeNs}` }] : [];
  });
}

/** Every column of the files, spelled as they spell it, with its declared type if it has one. */
export async function describeFiles(session: Session, files: FileSet): Promise<TableInfo | undefined> {
  const declared = files.columns ?? [];
  // DuckDB would invent a column for a file without even a header.
  const hasBytes = (path: string): boolean =>
    isRemote(files) || Boolean(statSync(path, { throwIfNoEntry: false })?.size);
  const paths = (await listFiles(session, files)).filter(hasBytes);
  if (paths.length === 0) return declared.length > 0 ? { kind: "table", columns: declared } : undefined;

  const found = await session.columns(`FROM ${printFiles({ ...files, columns: undefined }, { paths })}`);
  const absent = declared.filter(({ name }) => !findNamed(found, name));
  const columns = found.map(({ name, type }) => ({ name, type: findNamed(declared, name)?.type ?? type }));
  return { kind: "table", columns: [...columns, ...absent] };
}

export async function fingerprintFiles(
  session: Session,
  files: FileSet,
  options: { readonly ids: readonly string[]; readonly columns: readonly Field[]; readonly clock?: Clock | undefined },
): Promise<ReadonlyMap<string, Fingerprints>> {
  const { ids, columns, clock } = options;
  if (ids.length === 0) return new Map();
  const sql = `FROM ${printFiles({ ...files, columns }, { paths: ids, fileColumn: "_ingot_file" })}`;
  return fingerprintSql(session, sql, columns, { clock, byPiece: true });
}
