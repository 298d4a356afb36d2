/** The columns that `key=value` folders give, and their types. */
import { folderValues, parseGlob } from "../../core/glob.js";
import type { FolderColumn } from "../../core/relation.js";
import { parseInstant } from "../../core/time.js";
import { type Field, findNamed, type SqlType, types } from "../../core/types.js";
import { widen } from "./widen.js";

export interface Folder {
  readonly column: FolderColumn;
  readonly type: SqlType;
}

/** Only what reads back as it is written: `007` and `01-02-03` are codes. */
function typeOfValue(value: string): SqlType {
  if (value === "NULL" || value === "__HIVE_DEFAULT_PARTITION__") return types.NULL;
  if (/^(0|-?[1-9]\d*)$/.test(value) && BigInt.asIntN(64, BigInt(value)) === BigInt(value)) return types.BIGINT;
  const padded = value.replace(/-(\d)\b/g, "-0$1");
  if (parseInstant(padded) === undefined) return types.VARCHAR;
  return padded.includes(":") ? types.TIMESTAMP : types.DATE;
}

function typeOfValues(values: Iterable<string>): SqlType {
  const [only = types.NULL, ...others] = new Set([...values].map(typeOfValue).filter(({ kind }) => kind !== "NULL"));
  return others.length === 0 ? only : types.VARCHAR;
}

/** The folders that hold the project are where it happens to be checked out, and say nothing of the rows. */
function beyondRoot(folder: string, root: string): string {
  const [names, shared] = [folder.split(/[\\/]/), root.split(/[\\/]/)];
  return names.slice(names.findIndex((name, index) => name !== shared[index])).join("/");
}

/** Sorted by name. `paths` are the glob's matches. */
export function foldersOf(glob: string, paths: readonly string[], root: string): Folder[] {
  const { folder, levels } = parseGlob(glob);
  const found = new Map<string, string[]>();
  for (const path of paths) {
    for (const [name, value] of folderValues(path.slice(folder.length))) {
      if (!found.get(name)?.push(value)) found.set(name, [value]);
    }
  }
  // Without files, the pattern may still name its keys.
  if (paths.length === 0) for (const name of folderValues(levels.join("/")).keys()) found.set(name, []);
  const varying = [...found].map(([name, values]): Folder => {
    const from = values.length === paths.length ? "every-path" : "some-paths";
    return { column: { name, from }, type: typeOfValues(new Set(values)) };
  });
  const fixed = [...folderValues(beyondRoot(folder, root))]
    .filter(([name]) => !found.has(name))
    .map(([name, value]): Folder => ({ column: { name, from: "fixed-part", value }, type: typeOfValues([value]) }));
  return [...varying, ...fixed].sort((a, b) => (a.column.name < b.column.name ? -1 : 1));
}

/** The files' own columns, and after them those that only folders give. */
export function withFolders(own: readonly Field[], folders: readonly Folder[]): Field[] {
  const given = folders.map(({ column, type }) => ({ ...column, type: type.kind === "NULL" ? types.VARCHAR : type }));
  const merged = own.map(({ name, type }) => {
    const folder = findNamed(given, name);
    if (!folder || folder.from === "fixed-part") return { name, type };
    return { name, type: folder.from === "every-path" ? folder.type : widen(folder.type, type) };
  });
  const added = given.filter((each) => !findNamed(own, each.name) && findNamed(given, each.name) === each);
  return [...merged, ...added.map(({ name, type }) => ({ name, type }))];
}
