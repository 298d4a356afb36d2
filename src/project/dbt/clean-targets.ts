/** What `clean` may remove. */
import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import { usageError } from "../../core/diagnostic.js";
import type { ReadOptions } from "../../core/model/reader.js";
import { str } from "../jinja/index.js";
import { declaredIn, installFolder } from "./packages/declared.js";
import { foldersOf, readSettings, resourceKinds } from "./site.js";

const real = (path: string): string =>
  existsSync(path) ? realpathSync(path) : join(real(dirname(path)), basename(path));

export const holds = (folder: string, path: string): boolean => `${path}${sep}`.startsWith(`${folder}${sep}`);

export interface CleanTargets {
  /** Absolute, and without links but for their last step. */
  readonly folders: readonly string[];
  /** Where packages are installed. `deps` gives back all that is there. */
  readonly packages: string;
}

/** Throws if one of them is outside the project, or overlaps what the project is made of. */
export function cleanTargets(options: ReadOptions): CleanTargets {
  const { project, flags } = readSettings(options);
  const root = real(options.root);
  const listed = project.at("clean-targets");
  const written = listed.value === undefined ? [flags.targetPath] : listed.items().map(({ value }) => str(value));
  const sources = [
    ...resourceKinds.flatMap((kind) => foldersOf(project, kind)),
    ...project
      .at("asset-paths")
      .items()
      .map(({ value }) => str(value)),
    ...declaredIn(root).flatMap((each) => each.at("local").text ?? []),
    ".git",
  ].flatMap((path) => [resolve(root, path), real(resolve(root, path))].map((place) => ({ path, place })));
  const folders = written.map((path) => {
    const named = resolve(root, path);
    const folder = join(real(dirname(named)), basename(named));
    const source = sources.find(({ place }) => holds(folder, place) || (holds(place, folder) && !holds(place, root)));
    const isInside = holds(root, folder) && folder !== root;
    if (isInside && !source) return folder;
    throw usageError({
      code: "bad-config",
      message: `clean does not remove ${path}, which ${isInside ? `overlaps ${source?.path}` : "is not inside the project"}.`,
      help: "Leave it out of clean-targets. Nothing was removed.",
      span: listed.span,
    });
  });
  return { folders, packages: real(resolve(root, installFolder(project))) };
}
