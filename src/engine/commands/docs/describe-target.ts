/** The part of the documentation that a format keeps for other programs: compiled SQL, and the target's columns. */
import { type Diagnostic, IngotError, warning } from "../../../core/diagnostic.js";
import type { Artifacts } from "../../../core/model/artifacts.js";
import { type Selection, selectNodes } from "../../../core/selectors.js";
import type { Workspace } from "../../workspace.js";
import { renderQueries } from "../dbt/queries.js";
import { renderModels } from "../render-models.js";
import { storedTables } from "../stored-tables.js";
import type { Generated } from "./generate.js";

export interface TargetOptions extends Selection {
  readonly compiles: boolean;
  /** Lists no table, and so asks the target for none. */
  readonly isEmpty: boolean;
}

async function compileAll(ws: Workspace, selection: Selection): Promise<Diagnostic[]> {
  const models = await renderModels(ws, { ...selection, fullRefresh: false });
  const others = await renderQueries(ws, ws.project.tool?.queries(selection) ?? []);
  return [...models, ...others].flatMap((each) => (each.status === "failed" ? each.diagnostics : []));
}

/** The pages need no target, so one that is out of reach is only a warning. */
export async function describeTarget(ws: Workspace, artifacts: Artifacts, options: TargetOptions): Promise<Generated> {
  try {
    if (options.compiles || !options.isEmpty) await ws.backend();
  } catch (error) {
    if (!(error instanceof IngotError) || ws.signal?.aborted) throw error;
    const unreached = error.diagnostics.map((each) =>
      warning({ ...each, message: `No catalog is written. ${each.message}` }),
    );
    return { files: artifacts.write({}), diagnostics: unreached };
  }
  const diagnostics = options.compiles ? await compileAll(ws, options) : [];
  const tables = options.isEmpty ? [] : await storedTables(ws, selectNodes(ws.project, ws.graph, options));
  return { files: artifacts.write({ tables }), diagnostics };
}
