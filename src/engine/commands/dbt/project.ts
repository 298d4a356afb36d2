/** dbt's commands that must work before the project can be read whole, as when its packages are missing. */

import { openBackend } from "../../../backends/open.js";
import { Remote } from "../../../backends/remote/remote.js";
import type { ReadOptions } from "../../../core/model/reader.js";
import type { Target } from "../../../core/model/target.js";
import { openFrontEnd } from "../../../dialects/duckdb/front-end.js";
import { type LastRun, lastRun } from "../../../project/dbt/last-run.js";
import { type Installed, installPackages } from "../../../project/dbt/packages/install.js";
import { readProfile } from "../../../project/dbt/profile.js";
import { readSettings } from "../../../project/dbt/site.js";
import { readProject } from "../../../project/read.js";
import { readOptions, type WorkspaceOptions } from "../open.js";
import { isDbtRoot, notDbt } from "../root.js";

type Options = Omit<WorkspaceOptions, "access">;

export async function inDbtProject<T>(given: Options, work: (options: ReadOptions) => T | Promise<T>): Promise<T> {
  const frontEnd = openFrontEnd();
  try {
    const options = readOptions(given, frontEnd, Date.now());
    if (isDbtRoot(options.root)) return await work(options);
    // As under any command, a project that is missing or cannot be read is reported as that.
    throw notDbt(given.invocation?.command, (await readProject(options)).root);
  } finally {
    frontEnd.close();
  }
}

export const deps = (given: Options): Promise<Installed> =>
  inDbtProject(given, (options) => installPackages(options, given.signal));

export const previousRun = (given: Options): Promise<LastRun> =>
  inDbtProject(given, (options) => lastRun(options, readSettings(options).flags));

/** Reads the project file and the profile, and connects to the target. */
export const debug = (given: Options): Promise<{ readonly project: string; readonly target: Target }> =>
  inDbtProject(given, async (options) => {
    const { project, names } = readSettings(options);
    const { target } = readProfile(project, names, options);
    const { lockTimeoutSeconds = 10, signal } = given;
    const opening = { root: options.root, access: "read", holder: "ingot debug", lockTimeoutSeconds, signal } as const;
    const remote = new Remote({
      project: { root: options.root, nodes: [] },
      env: options.env,
      signal,
      onTransfer() {},
    });
    const backend = await openBackend(target, {
      ...opening,
      remote,
      onWait: (holder) => given.onEvent?.({ kind: "waiting", holder }),
    });
    await backend
      .describe({ kind: "table", schema: target.schema, name: "any" })
      .finally(() => backend.close().finally(() => remote.close()));
    return { project: project.need("name"), target };
  });
