/** The SQL that each model would run next, with its template rendered. */

import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { failure, textOf } from "../../core/diagnostic.js";
import { nextOccasion } from "../../core/maintain/load/maintainer.js";
import type { Situation } from "../../core/maintain/situation.js";
import type { Model } from "../../core/model/project.js";
import { type Selection, selectNodes } from "../../core/selectors.js";
import type { Workspace } from "../workspace.js";
import { eachNode, type Failed } from "./each-node.js";

export interface RenderedModel {
  readonly status: "compiled";
  readonly sql: string;
  /** Where it was saved, from the project's folder. */
  readonly file?: string;
}

/** In the place where dbt saves it. A file that defines several nodes becomes a folder. */
async function save({ project, secrets }: Workspace, { name, span }: Model, sql: string): Promise<string> {
  const steps = span.file.path.split("/").filter((step) => step !== "..");
  const file = [
    "target",
    "compiled",
    project.name,
    ...steps,
    ...(span.start > 0 || span.end > 0 ? [`${name}.sql`] : []),
  ].join("/");
  const path = join(project.root, file);
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, secrets.hide(sql));
  } catch (error) {
    const message = `${file} cannot be written (${(error as NodeJS.ErrnoException).code}).`;
    throw failure({
      code: "unwritable-file",
      message,
      help: "Remove the folder target/compiled, or make it writable.",
    });
  }
  return file;
}

export function renderModels(
  ws: Workspace,
  options: Selection & { readonly fullRefresh: boolean },
): Promise<({ readonly name: string } & (RenderedModel | Failed))[]> {
  const models = selectNodes(ws.project, ws.graph, options)
    .map(ws.compiler.node)
    .filter((node) => node.kind === "model");
  return eachNode(ws, models, {
    async work(node): Promise<RenderedModel> {
      const model = node as Model;
      const describe: Situation["describe"] = async (table) =>
        model.body.kind === "template" ? (await ws.backend()).describe(table) : undefined;
      const { incremental, fullRefresh } = await nextOccasion(model, options.fullRefresh, describe);
      const sql = textOf((await ws.compiler.render(model, { incremental, fullRefresh })).sql);
      return { status: "compiled", sql, ...(ws.project.format === "dbt" && { file: await save(ws, model, sql) }) };
    },
  });
}
