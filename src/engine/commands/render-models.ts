/** The SQL that each model would run next, with its template rendered. */

import { textOf } from "../../core/diagnostic.js";
import { nextOccasion } from "../../core/maintain/load/maintainer.js";
import type { Situation } from "../../core/maintain/situation.js";
import type { Model } from "../../core/model/project.js";
import { type Selection, selectNodes } from "../../core/selectors.js";
import type { Workspace } from "../workspace.js";
import { eachNode, type Failed } from "./each-node.js";

export interface RenderedModel {
  readonly status: "compiled";
  readonly sql: string;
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
      return { status: "compiled", sql };
    },
  });
}
