/** What `compile` and `show` work on: the selected models, tests and analyses, or one query that was typed. */
import { verbatim } from "../../../compiler/verbatim.js";
import { present, textOf, wholeFile } from "../../../core/diagnostic.js";
import { derived, integer, selectAll } from "../../../core/ir/build.js";
import type { Query } from "../../../core/ir/nodes.js";
import { abilitiesOf } from "../../../core/model/abilities.js";
import type { Report } from "../../../core/model/artifacts.js";
import type { Selection, Tool, ToolQuery } from "../../../core/model/tool.js";
import { selectNodes } from "../../../core/selectors.js";
import { endingsOf } from "../../checks/result.js";
import type { Workspace } from "../../workspace.js";
import { eachNode, type Failed } from "../each-node.js";
import { type RenderedModel, renderModels } from "../render-models.js";
import { notDbt } from "../root.js";

export function toolOf({ project }: Workspace, command: string): Tool {
  if (!project.tool) throw notDbt(command, project.root);
  return project.tool;
}

export type Rendered = { readonly name: string; readonly kind?: ToolQuery["kind"] } & (RenderedModel | Failed);

export async function renderQueries(ws: Workspace, queries: readonly ToolQuery[]): Promise<Rendered[]> {
  const results = await eachNode(ws, queries, {
    work: async ({ render }): Promise<RenderedModel> => ({
      status: "compiled",
      sql: textOf(await render(ws.renderContext())),
    }),
  });
  return results.map((result, at) => ({ ...result, kind: present(queries[at]).kind }));
}

export const reportOn = (rendered: readonly Rendered[]): Report => ({
  endings: endingsOf(
    rendered.map((each) => ({
      ...each,
      kind: each.kind === "check" ? each.kind : "model",
      status: each.status === "failed" ? "failed" : "ran",
    })),
  ),
});

export const renderInline = async (ws: Workspace, sql: string): Promise<string> =>
  textOf(await toolOf(ws, "--inline").render(wholeFile("<inline>", sql), ws.renderContext()));

export interface ShowOptions extends Selection {
  readonly inline: string | undefined;
  readonly fullRefresh: boolean;
  /** Negative for all rows. */
  readonly limit: number;
}

export interface Preview {
  /** Undefined for an inline query. */
  readonly name: string | undefined;
  readonly query: Query;
}

async function bound(ws: Workspace, name: string, text: string): Promise<Query> {
  const sql = wholeFile(`<${name}, compiled>`, text);
  return abilitiesOf(ws.project.target).isDatabase ? verbatim(ws, sql, await ws.backend()) : ws.resolve(sql);
}

/** Each is computed afresh, and a seed is read from its file. */
export async function previews(ws: Workspace, options: ShowOptions): Promise<[Preview[], Rendered[]]> {
  const { project, graph, compiler } = ws;
  const { inline, limit } = options;
  const preview = (name: string | undefined, rows: Query): Preview => ({
    name,
    query: limit < 0 ? rows : { ...selectAll(derived(rows, "shown")), limit: integer(limit) },
  });
  if (inline !== undefined)
    return [[preview(undefined, await bound(ws, "inline", await renderInline(ws, inline)))], []];
  const named = toolOf(ws, "show")
    .queries(options)
    .filter(({ isNamed }) => isNamed);
  const rendered = [...(await renderModels(ws, options)), ...(await renderQueries(ws, named))];
  const fromFiles = ws.variant(
    project.nodes.map((node) => (node.kind === "seed" ? { ...node, ephemeral: true } : node)),
  );
  const shown: Preview[] = [];
  for (const name of selectNodes(project, graph, options).filter((each) => compiler.node(each).kind === "seed"))
    shown.push(preview(name, present(await fromFiles.read(name))));
  for (const each of rendered)
    if (each.status === "compiled") shown.push(preview(each.name, await bound(ws, each.name, each.sql)));
  return [shown, rendered];
}
