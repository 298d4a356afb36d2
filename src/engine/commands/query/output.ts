/** Where a query's result may be written: anywhere but over what the project reads or stores. */

import { closeSync, existsSync, openSync, readSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, sep } from "node:path";
import { listGlob } from "../../../backends/files/listing.js";
import { usageError } from "../../../core/diagnostic.js";
import { levelsPattern, parseGlob, skipsWorkFiles, workFile } from "../../../core/glob.js";
import type { Project, Source } from "../../../core/model/project.js";
import { isRemote } from "../../../core/relation.js";
import { noteExport } from "../../../project/native/exports.js";

/** Without links, as far as it exists. */
const real = (path: string): string =>
  existsSync(path) ? realpathSync.native(path) : join(real(dirname(path)), basename(path));

/** Its folder without links. Writing replaces a link of that name, and not the file behind it. */
const entryOf = (path: string): string => join(real(dirname(path)), basename(path));

/** With forward slashes. Undefined for a path outside the folder. */
function below(folder: string, path: string): string | undefined {
  const inside = relative(folder, path);
  return inside.split(sep)[0] === ".." || isAbsolute(inside) ? undefined : inside.replaceAll(sep, "/");
}

const isInside = (folder: string, path: string): boolean => below(real(folder), real(path)) !== undefined;

function wouldMatch(path: string, output: string): boolean {
  const glob = parseGlob(path);
  const matches = (file: string | undefined): boolean =>
    file !== undefined && levelsPattern(glob.levels).test(file) && !(skipsWorkFiles(glob) && workFile.test(file));
  const [entry, file] = [entryOf(output), real(output)];
  if (matches(below(glob.folder, output)) || matches(below(real(glob.folder), entry))) return true;
  // A wildcard may match a link, to the file or to its folder.
  return listGlob(path).files.some(({ id }) => {
    const beside = join(dirname(id), basename(output));
    return real(id) === file || (entryOf(beside) === entry && matches(below(glob.folder, beside)));
  });
}

const wouldRead = ({ files, reads = files && !isRemote(files) ? [files.path] : [] }: Source, output: string): boolean =>
  reads.some((path) => (files?.format === "delta" ? isInside : wouldMatch)(path, output));

function isInDeltaTable(path: string): boolean {
  const folder = dirname(path);
  return folder !== path && (existsSync(join(folder, "_delta_log")) || isInDeltaTable(folder));
}

/** By its magic bytes, since a command knows only its own target. */
export function isDatabase(path: string): boolean {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
  const [file, head] = [openSync(path, "r"), Buffer.alloc(12)];
  readSync(file, head);
  closeSync(file);
  return head.toString("latin1", 8) === "DUCK";
}

/** Completes "The file ...". */
export function useOf({ nodes, target }: Project, output: string): string | undefined {
  for (const node of nodes) {
    if (node.kind === "source" && wouldRead(node, output)) return `belongs to source ${node.name}`;
    if (node.kind === "seed" && real(node.path) === real(output)) return `is the seed ${node.name}`;
  }
  const database = output.replace(/\.wal$/, "");
  if ("database" in target && real(target.database) === real(database))
    return `is the database of target ${target.name}`;
  if (isDatabase(database)) return "is a DuckDB database";
  if ("path" in target && isInside(join(target.path, "_ingot"), output))
    return `is in the state of target ${target.name}`;
  return isInDeltaTable(entryOf(output)) ? "is inside a Delta table" : undefined;
}

/** `output` is absolute, and `shown` is as the user wrote it. */
export function checkOutput(project: Project, output: string, shown: string): void {
  const use = useOf(project, output);
  if (use)
    throw usageError({ code: "bad-arguments", message: `${shown} ${use}.`, help: "Give --output another file." });
}

/** Any CSV file in a native project would be a seed. Only one that is put in a `seeds` folder is meant as one. */
export function keepFromSeeds({ format, root }: Project, output: string): void {
  const file = below(real(root), entryOf(output));
  if (format === "native" && file && /\.csv$/i.test(file) && !/(^|\/)seeds\//.test(file)) noteExport(root, file);
}
