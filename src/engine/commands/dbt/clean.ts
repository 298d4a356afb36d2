/** `clean`: empties the folders that the project names, but for its data. */
import { lstatSync, readdirSync, rmdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { type Diagnostic, IngotError, warning } from "../../../core/diagnostic.js";
import { cleanTargets, holds } from "../../../project/dbt/clean-targets.js";
import { shownPath } from "../../../project/files.js";
import { readProject } from "../../../project/read.js";
import type { WorkspaceOptions } from "../open.js";
import { isDatabase, useOf } from "../query/output.js";
import { inDbtProject } from "./project.js";

export interface Cleaned {
  readonly removed: readonly string[];
  readonly warnings: readonly Diagnostic[];
}

/** What dbt and ingot write beside compiled SQL. */
const generated =
  /(\.(log|msgpack|gpickle|html|md|py)|(manifest|run_results|catalog|sources|summary|info|document)\.json)$/;

export const clean = (given: Omit<WorkspaceOptions, "access">): Promise<Cleaned> =>
  inDbtProject(given, async (options) => {
    const { folders, packages } = cleanTargets(options);
    // A project that cannot be read is cleaned all the same, as its packages may be what is wrong with it.
    const project = await readProject(options).catch((error: unknown) => {
      if (!(error instanceof IngotError)) throw error;
    });
    const warnings: Diagnostic[] = [];
    const keep = (path: string, why: string): false => {
      const message = `${shownPath(options.root, path)} ${why}, so it is kept.`;
      warnings.push(warning({ code: "not-cleaned", message, help: "Remove it yourself if it can go." }));
      return false;
    };

    function dataIn(file: string): string | undefined {
      if (isDatabase(file.replace(/\.wal$/, ""))) return "is a DuckDB database";
      if (holds(packages, file) || file.endsWith(".sql")) return undefined;
      if (project) return useOf(project, file);
      return generated.test(file) ? undefined : "may be data, which cannot be told until the project can be read";
    }

    /** Whether it is gone. A link is removed, and never followed. */
    function remove(path: string): boolean {
      const found = lstatSync(path);
      if (found.isDirectory()) {
        const isEmptied = readdirSync(path).map((name) => remove(join(path, name)));
        if (isEmptied.includes(false)) return false;
        rmdirSync(path);
        return true;
      }
      const use = found.isFile() ? dataIn(path) : undefined;
      if (use) return keep(path, use);
      rmSync(path);
      return true;
    }

    const removed = folders.filter((path) => {
      const found = lstatSync(path, { throwIfNoEntry: false });
      if (found?.isFile()) return keep(path, "is a file, and clean removes only folders");
      if (found) remove(path);
      return found !== undefined;
    });
    return { removed: removed.map((path) => shownPath(options.root, path)), warnings };
  });
