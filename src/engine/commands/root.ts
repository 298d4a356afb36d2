/** Finds the project that a command is about, without reading it. */
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { usageError } from "../../core/diagnostic.js";
import { isProjectRoot } from "../../project/read.js";

export function nearestRoot(start: string): string {
  for (let folder = start; folder !== dirname(folder); folder = dirname(folder)) {
    if (isProjectRoot(folder)) return folder;
  }
  return start;
}

export const isDbtRoot = (folder: string): boolean => existsSync(join(folder, "dbt_project.yml"));

export const notDbt = (what: string | undefined, root: string): Error =>
  usageError({
    code: "bad-arguments",
    message: `${what} is for dbt projects, and there is no dbt_project.yml in ${root}.`,
    help: "Name the project's folder with --project-dir.",
  });

/** Outside any project they count too, since one of them may name the project. */
export function readsDbtVariables(start: string): boolean {
  const root = nearestRoot(start);
  return isDbtRoot(root) || !isProjectRoot(root);
}
