/** The files that a glob matches. DuckDB's own listing passes over what it cannot open, and absent is not empty. */
import { type BigIntStats, type Dirent, readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { failure, type IngotError } from "../../core/diagnostic.js";
import { levelsPattern, parseGlob, pathsReadBy, skipsWorkFiles, workFile } from "../../core/glob.js";
import { type FileSet, isRemote, type Relation } from "../../core/relation.js";
import type { Piece } from "../backend.js";

export interface ListedFile extends Piece {
  readonly size: number;
}

export interface Listing {
  /** Sorted. Those that can be read, where there is a `problem`. */
  readonly files: readonly ListedFile[];
  /** The first reason why these may not be all the rows. */
  readonly problem: IngotError | undefined;
  /** The first match that is there by name and cannot be opened. */
  readonly unreachable: IngotError | undefined;
}

export const isGlob = (relation: Relation): relation is FileSet =>
  relation.kind === "files" && relation.format !== "delta";

export const isLocalGlob = (relation: Relation): relation is FileSet & { readonly isLocal?: true } =>
  isGlob(relation) && !isRemote(relation);

/** `cp -p` and archives restore the modification time, but no program can set the change time or the inode. */
export const stampOf = ({ size, mtimeNs, ctimeNs, ino }: BigIntStats): string => `${size}:${mtimeNs}:${ctimeNs}:${ino}`;

const noRowsHelp = "To say that there are no rows, leave a CSV file with only its header, or a JSON file with [].";

export const noMatch = (path: string): IngotError =>
  failure({
    code: "missing-source",
    message: `No file matches ${path}.`,
    help: `Put the files there, or correct \`path\`. If the project has a datagen.yaml, \`ingot datagen\` writes them. ${noRowsHelp}`,
  });

const unreadable = (path: string, { code }: NodeJS.ErrnoException): IngotError =>
  failure({
    code: "missing-source",
    message: code === "ENOENT" ? `${path} is gone, or is a link to nothing.` : `${path} cannot be read (${code}).`,
    help: "Mount its disk or mend its permissions. If its rows are meant to go, remove it.",
  });

export const emptyFile = (path: string): IngotError =>
  failure({
    code: "empty-file",
    message: `${path} is empty, as a file is when its writer has failed or not finished.`,
    help: `Write it again, or remove it. ${noRowsHelp}`,
  });

export function listGlob(path: string): Listing {
  const glob = parseGlob(path);
  const patterns = glob.levels.map((level) => levelsPattern([level]));
  const skips = skipsWorkFiles(glob);
  const found = new Map<string, ListedFile>();
  let unreachable: IngotError | undefined;
  let empty: IngotError | undefined;

  function attempt<T>(at: string, read: () => T): T | undefined {
    try {
      return read();
    } catch (error) {
      const cause = error as NodeJS.ErrnoException;
      if (at !== glob.folder || cause.code !== "ENOENT") unreachable ??= unreadable(at, cause);
      return undefined;
    }
  }
  const stat = (at: string): BigIntStats | undefined => attempt(at, () => statSync(at, { bigint: true }));

  function take(id: string): void {
    const stats = stat(id);
    if (!stats?.isFile()) return;
    if (stats.size === 0n) empty ??= emptyFile(id);
    else found.set(id, { id, stamp: stampOf(stats), size: Number(stats.size) });
  }

  function match(folder: string, entry: Dirent, depth: number): void {
    if (!patterns[depth]?.test(entry.name)) return;
    const child = join(folder, entry.name);
    const isLast = depth === patterns.length - 1;
    if (glob.levels[depth] === "**") {
      // As in DuckDB, it enters no linked folder.
      if (entry.isDirectory()) visit(child, depth);
      else if (isLast) take(child);
      else if (entry.isSymbolicLink()) stat(child);
      match(folder, entry, depth + 1);
    } else if (isLast) take(child);
    else if ((entry.isSymbolicLink() ? stat(child) : entry)?.isDirectory()) visit(child, depth + 1);
  }

  function visit(folder: string, depth: number): void {
    for (const entry of attempt(folder, () => readdirSync(folder, { withFileTypes: true })) ?? []) {
      const name = entry.isDirectory() ? `${entry.name}/` : entry.name;
      if (!skips || !workFile.test(name)) match(folder, entry, depth);
    }
  }

  visit(glob.folder, 0);
  // As in DuckDB, a pattern that matches nothing may be the name of a file, such as `a [1].csv`.
  if (found.size === 0 && !unreachable && !empty && attempt(path, () => statSync(path, { throwIfNoEntry: false })))
    take(path);
  const files = [...found.values()].sort((a, b) => (a.id < b.id ? -1 : 1));
  return { files, unreachable, problem: unreachable ?? empty ?? (files.length === 0 ? noMatch(path) : undefined) };
}

/** All of them, or an error. */
export function allFiles(path: string): readonly ListedFile[] {
  const { files, problem } = listGlob(path);
  if (problem) throw problem;
  return files;
}

/** For the globs that SQL reads by itself. One that matches nothing is DuckDB's to report. */
export function refuseUnreachable(root: string, sql: string): void {
  for (const path of pathsReadBy(sql).filter((each) => /[*?[]/.test(each))) {
    const { unreachable } = listGlob(resolve(root, path));
    if (unreachable) throw unreachable;
  }
}

export const changedFile = (path: string): IngotError =>
  failure({
    code: "file-changed",
    message: `${path} changed while ingot was reading its source.`,
    help: "Run again when its writer has finished. A writer should use a hidden name, and rename the file at the end.",
  });

export function isUnchanged({ id, stamp }: Piece): boolean {
  try {
    return stampOf(statSync(id, { bigint: true })) === stamp;
  } catch {
    return false;
  }
}
