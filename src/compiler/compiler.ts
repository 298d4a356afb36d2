/** Turns the project's models into typed queries, each when it is first needed. */

import { flatName } from "../core/address.js";
import { failure, IngotError, present, type Span } from "../core/diagnostic.js";
import { scan } from "../core/ir/build.js";
import type { Cte, Query } from "../core/ir/nodes.js";
import { storedColumns } from "../core/ir/stored.js";
import { isOpaque, scansOf } from "../core/ir/walk.js";
import { memoized } from "../core/lazy.js";
import { abilitiesOf } from "../core/model/abilities.js";
import { checkedClock } from "../core/model/clock.js";
import { isProgram } from "../core/model/history.js";
import type { Model, ProjectNode, Seed, Source } from "../core/model/project.js";
import { isNoMigration, migrationOf } from "../core/plan/migration.js";
import type { Catalog, TableBinding, TableReference } from "../core/resolve/catalog.js";
import { type Field, sameName } from "../core/types.js";
import { needsInputs, projectCatalog } from "./catalog.js";
import { collatedColumns, collatesByDefault, refuseLostCollation } from "./collations.js";
import type { CompiledModel, Compiler, DraftReader } from "./compiled.js";
import type { CompileContext } from "./context.js";
import { examinerOf } from "./examine.js";
import { expansion } from "./expansion.js";
import { isLocalColumn, type OfInput, withLocalClock } from "./local-times.js";
import { namesOf } from "./names.js";
import { type Memory, noMemory } from "./reuse.js";
import { withoutSecretNames } from "./secrets.js";
import { resolveSelfRead } from "./self-read.js";
import { sourceShape } from "./sources.js";
import { verbatim } from "./verbatim.js";

type Stored = Extract<TableBinding, { kind: "stored" }>;

export const isEphemeral = (node: ProjectNode): boolean =>
  node.kind === "model" ? node.strategy.kind === "ephemeral" : node.kind === "seed" && node.ephemeral;

/** Names the model in diagnostics that name none yet, so that one of an input's stays that input's. */
export function blame(model: string, error: unknown): unknown {
  if (!(error instanceof IngotError)) return error;
  return new IngotError(
    error.diagnostics.map((diagnostic) => ({ ...diagnostic, model: diagnostic.model ?? model })),
    error.kind,
  );
}

const selfReadError = ({ name }: Model, span: Span | undefined): IngotError =>
  failure({
    code: "cycle",
    span,
    message: `${name} reads itself, which only a model of partition grain may do.`,
    help: "Read another model here, or set `refresh: incremental` and `grain: partition` and read only earlier partitions.",
  });

/**
 * A reader of a broken model goes on to its other inputs, which would compile that model once for each path to it. So
 * a failure is kept while any compilation is under way, unless `progress` shows that something was built since.
 */
function sharingFailures(compile: Compiler["model"], progress: () => number): Compiler["model"] {
  const failures = new Map<string, { readonly error: unknown; readonly at: number }>();
  let underWay = 0;
  return async (name) => {
    const [failed, at] = [failures.get(name), progress()];
    if (failed?.at === at) throw failed.error;
    underWay++;
    try {
      return await compile(name);
    } catch (error) {
      failures.set(name, { error, at });
      throw error;
    } finally {
      if (--underWay === 0) failures.clear();
    }
  };
}

export function createCompiler(ws: CompileContext, memory: Memory = noMemory): Compiler {
  const { project, frontEnd } = ws;
  const { isDatabase, isEmbedded } = abilitiesOf(project.target);
  const names = namesOf(project);
  const nodes = new Map(project.nodes.map((each) => [each.name, each]));
  const node = (name: string): ProjectNode => present(nodes.get(name), `node ${name}`);
  const unbuilt = new Set<string>();
  const drafts = new Map<string, DraftReader>();
  const hiddenInputs = new Map<string, readonly string[]>();
  const catalog = projectCatalog(ws, names, bindNode);

  /** The target binds a view or a macro to the tables as they are, so a run that changes their columns must do that first. */
  async function awaitHiddenInputs(name: string): Promise<void> {
    for (const input of (hiddenInputs.get(name) ?? []).filter((each) => unbuilt.has(each))) {
      const built = await (await ws.backend()).describe(node(input).table);
      const wanted = built && (await storedBinding(node(input))).columns;
      if (!built || !wanted || !isNoMigration(migrationOf(built.columns, wanted))) throw needsInputs(input);
    }
  }

  const stored = (of: ProjectNode, columns: readonly Field[], relation: Stored["relation"] = of.table): Stored => ({
    kind: "stored",
    relation,
    input: of.name,
    columns,
    clock: project.format === "dbt" ? of.clock : checkedClock(of, columns),
  });

  const seedColumns = memoized((seed: Seed) =>
    memory.shape(seed, async () => (await import("./seeds/rows.js")).seedColumns(ws, seed)),
  );
  const shapeOfSource = memoized((source: Source) => memory.shape(source, () => sourceShape(ws, source)));

  /** What a template made is asked of the target each time, since a run may change it. */
  async function templateColumns({ name, table }: Model): Promise<readonly Field[]> {
    const drafted = await drafts.get(name)?.describe(table);
    if (drafted) return drafted.columns;
    if (unbuilt.has(name)) throw needsInputs(name);
    const built = ws.offline && !isEmbedded ? undefined : await (await ws.backend()).describe(table);
    return (built ?? (await model(name))).columns;
  }

  async function storedBinding(of: ProjectNode): Promise<Stored> {
    if (of.kind === "seed") return stored(of, await seedColumns(of));
    if (of.kind === "source") {
      await awaitHiddenInputs(of.name);
      const { relation, columns } = await shapeOfSource(of);
      return stored(of, columns, relation);
    }
    if (of.body.kind === "template" && (!ws.asWritten || isProgram(of))) return stored(of, await templateColumns(of));
    const compiled = await model(of.name);
    if (of.strategy.kind !== "load") return stored(compiled.model, compiled.columns);
    // A load may add columns of its own, as SCD2 does.
    return stored(compiled.model, await (await import("./load-columns.js")).loadedColumns(ws, of));
  }

  const inlined = memoized(async (of: ProjectNode): Promise<Cte> => {
    const query =
      of.kind === "seed" ? await (await import("./seeds/rows.js")).seedQuery(ws, of) : (await model(of.name)).query;
    return { name: flatName(of.name), query };
  });

  async function bindNode(of: ProjectNode, { cte }: TableReference): Promise<TableBinding> {
    if (cte !== undefined && of.kind === "model") {
      const { sql } = await render(of, { wholeHistory: true });
      return { kind: "inline", cte: { name: cte, query: await frontEnd.resolve(sql, catalog, { cte }) } };
    }
    return isEphemeral(of) ? { kind: "inline", cte: await inlined(of) } : storedBinding(of);
  }

  const examiner = ws.asWritten ? examinerOf(ws, catalog, async (of) => (await storedBinding(of)).columns) : undefined;

  const render: Compiler["render"] = async ({ name, body }, overrides) => {
    if (body.kind === "sql") return { sql: body.sql };
    const context = ws.renderContext(overrides);
    return examiner?.render(name, body, context) ?? body.render(context);
  };

  async function resolveModel(of: Model, sql: Span): Promise<Query> {
    const inputs = (of.body.kind === "template" && examiner?.catalogOf(of.name)) || catalog;
    const isOwn = ({ path }: TableReference): boolean => names.node(path)?.node === of;
    const reads = (await frontEnd.references(sql, project)).filter(isOwn).map(({ span }) => span);
    if (reads.length === 0) return frontEnd.resolve(sql, inputs);
    if (of.body.kind === "sql" && of.strategy.kind !== "partition") throw selfReadError(of, reads[0]);

    const resolve = (columns: readonly Field[], untyped = false): Promise<Query> => {
      const own: Stored = { kind: "stored", relation: of.table, input: of.name, columns, clock: of.clock };
      const withOwn: Catalog = { ...inputs, table: async (each) => (isOwn(each) ? own : inputs.table(each)) };
      return frontEnd.resolve(sql, withOwn, { untyped });
    };
    const built = of.body.kind === "template" ? await (await ws.backend()).describe(of.table) : undefined;
    return built
      ? resolve(built.columns)
      : resolveSelfRead({ model: of, sql, reads, tokenize: frontEnd.tokenize, resolve });
  }

  /** Nothing in it was asked of the target, but for the columns of sources. */
  const isSelfContained = (query: Query): boolean =>
    !isOpaque(query) && scansOf(query).every(({ input }) => nodes.has(input));

  const settle = (of: ProjectNode): Promise<unknown> => (of.kind === "model" ? model(of.name) : storedBinding(of));
  const reuse = memory.reuse({ project, graph: ws.graph, node, settle });

  const holdsLocalTimes =
    (reader: string): OfInput =>
    async ({ input, clock }, column) => {
      const of = input === reader ? undefined : nodes.get(input);
      if (of?.kind !== "model" || of.body.kind !== "sql")
        return of?.clock?.encoding === "local_time" && sameName(clock?.column ?? "", column);
      return isLocalColumn((await model(input)).query, column, holdsLocalTimes(input));
    };

  const compile = memoized(async (name: string): Promise<CompiledModel> => {
    const of = node(name);
    if (of.kind !== "model") throw new Error(`Internal error: ${name} is no model.`);
    try {
      await awaitHiddenInputs(name);
      const resolve = async (): Promise<Query> =>
        withoutSecretNames(await resolveModel(of, (await render(of, { wholeHistory: true })).sql), ws.secrets);
      const query = await reuse(
        name,
        "query",
        resolve,
        (found) => isSelfContained(found) && !examiner?.asked.has(name),
      );
      const columns = await collatedColumns(ws, query, storedColumns(query));
      if (of.body.kind === "sql" && !isEphemeral(of) && of.strategy.kind !== "view")
        refuseLostCollation(project.target, name, columns, of.span);
      if (of.body.kind === "sql") checkedClock(of, columns, query);
      return { ...(await withLocalClock(of, query, holdsLocalTimes(name))), columns };
    } catch (error) {
      throw blame(name, error);
    }
  });

  const model = sharingFailures(compile, () => unbuilt.size);

  return {
    ...expansion(nodes, model, reuse, { collates: collatesByDefault(project.target), asWritten: ws.asWritten }),
    catalog,
    node,
    model,
    render,
    kept: memory.keyed,
    unbuilt,
    drafts,
    hiddenInputs,
    find: (name) => nodes.get(name) ?? names.node(name.split("."))?.node,
    columnsOf: async (name) => (await storedBinding(node(name))).columns,
    async scanOf(name) {
      const { relation, columns, clock } = await storedBinding(node(name));
      return scan(relation, columns, { input: name, clock, span: node(name).span });
    },
    async bind(of, sql, reader) {
      if (of.body.kind === "sql") return (await model(of.name)).query;
      const query = isDatabase ? verbatim(ws, sql, reader ?? (await ws.backend())) : resolveModel(of, sql);
      return withoutSecretNames(await query, ws.secrets);
    },
  };
}
