/** SQL of the model dialect as one engine needs it. */
import { resolve } from "node:path";
import { type Span, wholeFile } from "../../core/diagnostic.js";
import type { Query } from "../../core/ir/nodes.js";
import type { Project } from "../../core/model/project.js";
import { openFrontEnd } from "../../dialects/duckdb/front-end.js";
import { printQuery } from "../../dialects/duckdb/print.js";
import { readText } from "../../project/files.js";
import type { Workspace } from "../workspace.js";
import { workspaceOn } from "./open.js";
import { asSparkSql } from "./portable.js";

export type TranspileInput = { readonly cwd: string; readonly file: string } | { readonly text: string };

/** For SQL that belongs to no project, and so can name no table. */
export async function bareWorkspace(root: string): Promise<Workspace> {
  const target = { type: "duckdb", name: "none", schema: "main", database: ":memory:" } as const;
  const empty = { nodes: [], functions: [], checks: [], tests: [], vars: {}, warnings: [] };
  const project: Project = { format: "native", name: "none", root, target, ...empty };
  return workspaceOn(project, openFrontEnd(), { access: "read", startedAt: Date.now() });
}

/** A model's file may hold a header, a template or several models, so it is compiled as the project does it. */
function queriesOf(ws: Workspace, input: TranspileInput): Promise<Query>[] {
  if ("text" in input) return [ws.resolve(wholeFile("<stdin>", input.text.replace(/^\uFEFF/, "")))];
  const isTheFile = ({ file }: Span): boolean => resolve(ws.project.root, file.path) === resolve(input.cwd, input.file);
  const models = ws.project.nodes.filter((node) => node.kind === "model" && isTheFile(node.span));
  if (models.length === 0) return [ws.resolve(readText({ root: input.cwd }, input.file))];
  return models.map(async ({ name }) => (await ws.compiler.model(name)).query);
}

export async function transpile(ws: Workspace, input: TranspileInput, to: "spark" | "duckdb"): Promise<string> {
  const queries = await Promise.all(queriesOf(ws, input));
  return queries.map((query) => (to === "spark" ? asSparkSql(ws, query) : printQuery(query))).join(";\n\n");
}
