/** Builds a model whose table depends on the history of runs, or whose SQL comes from a template. It is never fresh. */

import type { Backend } from "../../backends/backend.js";
import { placedIn } from "../../backends/embedded/errors.js";
import { refuseUnreachable } from "../../backends/files/listing.js";
import { needsInputs } from "../../compiler/catalog.js";
import { isEphemeral } from "../../compiler/compiler.js";
import { declaredColumns } from "../../compiler/load-columns.js";
import { secretInFunction, storedAsTable } from "../../compiler/secrets.js";
import { storedColumns } from "../../compiler/self-read.js";
import { runStatements, unbound } from "../../compiler/verbatim.js";
import { textOf } from "../../core/diagnostic.js";
import { ancestors } from "../../core/graph.js";
import { conform, emptyQuery } from "../../core/ir/build.js";
import type { Query } from "../../core/ir/nodes.js";
import type { RenderContext, Rendered } from "../../core/model/body.js";
import { gathersHistory } from "../../core/model/history.js";
import type { Model } from "../../core/model/project.js";
import { quoteName, quoteTable } from "../../core/quote.js";
import { loadKey } from "../../core/state/keys.js";
import { mergeWindows } from "../../core/time.js";
import type { Field } from "../../core/types.js";
import type { BuildOptions, Outcome, Workspace } from "../workspace.js";
import { asUtcInterval, batchClockOf } from "./batch-zone.js";
import { batchesOf } from "./batches.js";
import { loadCode } from "./code.js";
import { runAll, runHooksBefore, through } from "./hooks.js";
import { type Job, storedRows } from "./job.js";
import { checkContract } from "./schema-change.js";
import { create, extend } from "./write.js";

/** Notes the statements in place of running them. Nothing is staged, so each shows the model's query. */
function rehearsal(backend: Backend, statements: string[]): Job["transaction"] {
  const nothing = { columns: [], rows: [] };
  return {
    describe: (relation) => backend.describe(relation),
    rows: async () => nothing,
    stage: async (query) => query,
    write: async (write) => void statements.push(...backend.statements([write])),
    async script(sql) {
      statements.push(sql);
      return nothing;
    },
  };
}

async function underContract(job: Job, query: Query): Promise<Query> {
  if (!job.model.contract) return query;
  const declared = await declaredColumns(job.ws, job.model);
  checkContract(job, declared, storedColumns(query));
  return job.model.strategy.kind === "view" ? query : conform(query, declared);
}

/** Only DuckDB has primary keys, which a script's ON CONFLICT needs. */
async function declare({ ws, model, transaction }: Job): Promise<void> {
  const { table } = model;
  if (await transaction.describe(table)) return;
  await transaction.write({ kind: "replace-table", table, query: emptyQuery(await declaredColumns(ws, model)) });
  const keys = model.columns.filter(({ primaryKey }) => primaryKey).map(({ name }) => quoteName(name));
  if (keys.length > 0 && ws.project.target.type === "duckdb")
    await transaction.script(`ALTER TABLE ${quoteTable(table)} ADD PRIMARY KEY (${keys.join(", ")})`);
}

/** `stored` is the table's columns if this write adds to it. Gives its columns afterwards. */
async function write(
  job: Job,
  { sql, interval, isDefinition }: Rendered,
  stored: readonly Field[] | undefined,
  { batch, batchClock }: Pick<RenderContext, "batch" | "batchClock">,
): Promise<readonly Field[] | undefined> {
  const { ws, model, transaction } = job;
  const { strategy, table } = model;
  const kind = strategy.kind === "load" ? strategy.method.kind : strategy.kind;
  refuseUnreachable(ws.project.root, textOf(sql));
  if (isDefinition && ws.secrets.areIn(textOf(sql))) throw secretInFunction(model);
  if (kind === "script") await runStatements(ws, transaction, textOf(sql));
  else if (kind === "ddl") await declare(job);
  else {
    // Binding costs as much as sniffing each file that the query reads, and DuckDB needs no columns to store it.
    const hasSecret = ws.secrets.areIn(textOf(sql));
    const isBlind = strategy.kind !== "load" && !model.contract && !hasSecret && ws.project.target.type === "duckdb";
    const query = isBlind
      ? await unbound(ws, sql)
      : await underContract(job, await ws.compiler.bind(model, sql, transaction));
    if (strategy.kind === "load") {
      if (!stored) return create(job, strategy, query);
      const inUtc = batch && batchClock !== "local" ? asUtcInterval(job, strategy, stored, query, batch) : undefined;
      return extend(job, inUtc?.load ?? strategy, stored, { query, interval, batch, ...inUtc?.delivery });
    }
    if (kind === "view" && hasSecret) ws.warn(storedAsTable(model));
    await transaction.write({ kind: kind === "view" && !hasSecret ? "view" : "replace-table", table, query });
  }
  return undefined;
}

/** The highest value of no rows is NULL, so a filter by it lets nothing into an empty table, ever. */
async function warnIfStalled(
  { ws, model, transaction }: Job,
  columns: readonly Field[],
  { sql }: Rendered,
): Promise<void> {
  const { table, name, span } = model;
  const reads = model.body.kind === "template" ? await ws.frontEnd.references(sql, ws.project).catch(() => []) : [];
  if (!reads.some(({ path }) => path.at(-1) === table.name)) return;
  const any = await transaction.rows(await ws.sql`SELECT 1 FROM ${storedRows({ model, columns })} LIMIT 1`);
  if (any.rows.length > 0) return;
  ws.warn({
    code: "empty-table",
    model: name,
    span,
    message: `${name} is still empty, and its query reads its own table. A filter by max() of an empty table lets no row in.`,
    help: "Run it once with --full-refresh, or wrap the max() in coalesce().",
  });
}

export const isFullRefresh = ({ strategy }: Model, asked: boolean): boolean =>
  (strategy.kind === "load" ? strategy.fullRefresh : undefined) ?? asked;

/** The columns of the model's table, if the next run adds to it. */
export async function columnsToExtend(
  ws: Workspace,
  model: Model,
  fullRefresh: boolean,
): Promise<readonly Field[] | undefined> {
  if (model.strategy.kind !== "load" || fullRefresh) return undefined;
  const existing = await (await ws.backend()).describe(model.table);
  return existing?.kind === "table" ? existing.columns : undefined;
}

/** A dry run builds nothing, so a model cannot be bound, or perhaps rendered, before its inputs first exist. */
async function refuseMissingInputs({ compiler, graph }: Workspace, backend: Backend, { name }: Model): Promise<void> {
  for (const input of [...ancestors(graph, graph.inputsOf(name))].map(compiler.node)) {
    if (compiler.unbuilt.has(input.name) && !isEphemeral(input) && !(await backend.describe(input.table)))
      throw needsInputs(input.name);
  }
}

export async function buildLoad(ws: Workspace, model: Model, options: BuildOptions): Promise<Outcome> {
  const backend = await ws.backend();
  if (options.dryRun && model.body.kind === "template") await refuseMissingInputs(ws, backend, model);
  const load = model.strategy.kind === "load" ? model.strategy : undefined;
  const fullRefresh = options.anew ?? isFullRefresh(model, options.fullRefresh);
  const stored = await columnsToExtend(ws, model, fullRefresh);
  const incremental = stored !== undefined;
  const batches =
    load?.method.kind === "microbatch"
      ? batchesOf(model, load.method, { now: ws.startedAt, window: options.window, incremental })
      : undefined;

  async function work(transaction: Job["transaction"]): Promise<Rendered> {
    const job = { ws, model, transaction, allowColumnRemoval: options.allowColumnRemoval };
    const context = ws.renderContext({ incremental, fullRefresh, ...through(ws, transaction) });
    // A template sees the temporary tables that it makes, and what earlier batches wrote.
    const render = (overrides: Partial<RenderContext>): Promise<Rendered> =>
      ws.compiler.render(model, { ...overrides, ...(!options.dryRun && through(ws, transaction)) });
    const first = await render({ incremental, fullRefresh, batch: batches?.[0], batchClock: "utc" });
    await runHooksBefore(first.hooks, context, transaction);
    const bind = async (overrides: Partial<RenderContext>): Promise<Query> =>
      ws.compiler.bind(model, (await render({ incremental, fullRefresh, ...overrides })).sql, transaction);
    const batchClock = batches && !options.dryRun ? await batchClockOf(job, batches, bind) : "utc";
    let columns = stored;
    for (const [index, batch] of (batches ?? [undefined]).entries()) {
      if (batch && batches)
        ws.emit({ kind: "chunk", model: model.name, index, count: batches.length, windows: [batch] });
      const occasion = index === 0 ? { incremental, fullRefresh } : { incremental: true, fullRefresh: false };
      const rendered = index === 0 && batchClock !== "local" ? first : await render({ ...occasion, batch, batchClock });
      columns = await write(job, rendered, columns, { batch, batchClock }).catch((error) =>
        Promise.reject(placedIn(rendered.sql, error)),
      );
    }
    if (columns && incremental && !options.dryRun) await warnIfStalled(job, columns, first);
    await runAll(first.hooks?.("after", context), context);
    return first;
  }

  const statements: string[] = [];
  const written = batches && { written: mergeWindows(batches) };
  if (options.dryRun) {
    await work(rehearsal(backend, statements));
    return { status: "ran", statements, ...written };
  }
  const code = gathersHistory(model) ? await loadCode(ws, model) : undefined;
  const { hooks } = await backend.transaction(async (transaction) => {
    const rendered = await work(transaction);
    if (code !== undefined) await transaction.putState(loadKey(model.table), { document: code, table: model.table });
    return rendered;
  });
  const context = ws.renderContext({ incremental, fullRefresh });
  await runAll(hooks?.("after-commit", context), context);
  return { status: "ran", ...written };
}
