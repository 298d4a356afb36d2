/** Templates, rendered and bound against what one connection sees. */

import { placedIn } from "../../backends/embedded/errors.js";
import { refuseUnreachable } from "../../backends/files/listing.js";
import { placeOfTable } from "../../compiler/relocation.js";
import { withoutSecretNames } from "../../compiler/secrets.js";
import { isQuery, runStatements, unbound } from "../../compiler/verbatim.js";
import type { Span } from "../../core/diagnostic.js";
import { failure, IngotError, textOf, wholeFile } from "../../core/diagnostic.js";
import { outputsOf } from "../../core/ir/build.js";
import type { Query } from "../../core/ir/nodes.js";
import { scansOf } from "../../core/ir/walk.js";
import type { Occasion, Templates } from "../../core/maintain/situation.js";
import { abilitiesOf } from "../../core/model/abilities.js";
import type { HookMoment, RenderContext, Rendered } from "../../core/model/body.js";
import type { Model } from "../../core/model/project.js";
import type { TextResult } from "../../core/result.js";
import type { Workspace } from "../workspace.js";
import type { Connection } from "./connection.js";
import { workContext } from "./work.js";

/** A dry run notes a template's statements, and answers its queries from the rows that would be there. */
async function rehearsedQuery(ws: Workspace, connection: Connection, text: string): Promise<TextResult> {
  const sql = wholeFile("<statement>", text);
  if (!(await isQuery(ws, sql))) return runStatements(ws, connection, text);
  const query = await ws.resolve(sql).catch(() => undefined);
  const isPending = query && scansOf(query).some(({ input }) => ws.compiler.unbuilt.has(input));
  return isPending ? connection.rows(query) : ws.renderContext().query(text);
}

export function renderContextOn(ws: Workspace, connection: Connection, occasion: Occasion = {}): RenderContext {
  return ws.renderContext({
    ...occasion,
    describe: (table) => connection.describe(placeOfTable(ws.project, table)),
    query: (sql) => (connection.transcript ? rehearsedQuery(ws, connection, sql) : runStatements(ws, connection, sql)),
  });
}

/** The target cannot bind SQL to tables that are yet to be written, but the compiler can. */
async function withForeseenColumns(ws: Workspace, model: Model, sql: Span): Promise<Query | undefined> {
  const { compiler, graph } = ws;
  if (!graph.inputsOf(model.name).some((input) => compiler.drafts.has(input))) return undefined;
  const resolved = await ws
    .resolve(sql)
    .catch((error: unknown) => (error instanceof IngotError ? undefined : Promise.reject(error)));
  return resolved && withoutSecretNames({ ...(await unbound(ws, sql)), columns: outputsOf(resolved) }, ws.secrets);
}

const moments: readonly HookMoment[] = ["before-begin", "before", "after", "after-commit"];

/** They are rendered ahead of their time, so they are stopped as soon as they ask or say anything. */
export async function haveEffect(ws: Workspace, hooks: Rendered["hooks"], occasion: Occasion): Promise<boolean> {
  let hasAsked = false;
  const stop = (): never => {
    hasAsked = true;
    throw failure({ code: "early-hook", message: "The hook was rendered ahead of its time.", help: "" });
  };
  const context = ws.renderContext({ ...occasion, query: stop, describe: stop, warn: stop, show: stop });
  try {
    for (const when of hooks ? moments : []) if ((await hooks?.(when, context))?.length) return true;
    return hasAsked;
  } catch (error) {
    if (error instanceof IngotError) return true;
    throw error;
  }
}

export const templatesOn = (ws: Workspace, connection: Connection): Templates => ({
  render: (model, occasion) => ws.compiler.render(model, renderContextOn(ws, connection, occasion)),
  hooks: async (hooks, when, occasion) => (await hooks?.(when, renderContextOn(ws, connection, occasion))) ?? [],
  haveEffect: (hooks, occasion) => haveEffect(ws, hooks, occasion),
  perform: (model, work, occasion) =>
    work(workContext(ws, connection, model, renderContextOn(ws, connection, occasion))),
  async bind(model, sql, columns) {
    refuseUnreachable(ws.project.root, textOf(sql));
    const isVerbatim = model.body.kind === "template" && abilitiesOf(ws.project.target).isDatabase;
    if (isVerbatim && columns === "unneeded") return unbound(ws, sql);
    const foreseen = isVerbatim && connection.transcript ? await withForeseenColumns(ws, model, sql) : undefined;
    return foreseen ?? ws.compiler.bind(model, sql, connection).catch((error) => Promise.reject(placedIn(sql, error)));
  },
  async readsItself({ body, table }, sql) {
    const reads = body.kind === "template" ? await ws.frontEnd.references(sql, ws.project).catch(() => []) : [];
    return reads.some(({ path }) => path.at(-1) === table.name);
  },
});
