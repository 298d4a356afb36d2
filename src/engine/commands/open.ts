/** Reads a project and holds what the use cases need to work on it. */

import { resolve } from "node:path";
import type { Backend, OpenOptions } from "../../backends/backend.js";
import { openBackend } from "../../backends/open.js";
import { Remote } from "../../backends/remote/remote.js";
import type { Compiler } from "../../compiler/compiled.js";
import { createCompiler, isEphemeral } from "../../compiler/compiler.js";
import { dependencyGraph } from "../../compiler/dependencies.js";
import { type Memory, memoryOnDisk } from "../../compiler/reuse.js";
import { withoutSecretNames, withoutSecretViews } from "../../compiler/secrets.js";
import { withoutRemoteViews } from "../../compiler/stand-ins.js";
import { resolveFragments } from "../../compiler/template-sql.js";
import { runStatements } from "../../compiler/verbatim.js";
import { type Diagnostic, hasCode, IngotError, isError, warning, wholeFile } from "../../core/diagnostic.js";
import { selectAll } from "../../core/ir/build.js";
import { lazy } from "../../core/lazy.js";
import type { Project } from "../../core/model/project.js";
import type { ReadOptions } from "../../core/model/reader.js";
import type { Target } from "../../core/model/target.js";
import { quoteName } from "../../core/quote.js";
import { Secrets } from "../../core/secrets/secrets.js";
import type { Instant } from "../../core/time.js";
import { classify } from "../../dialects/duckdb/declarations.js";
import { type FrontEnd, openFrontEnd } from "../../dialects/duckdb/front-end.js";
import { readProject } from "../../project/read.js";
import type { EngineEvent, Workspace } from "../workspace.js";
import type { StandIn } from "./describe/open.js";
import { nearestRoot } from "./root.js";

export interface WorkspaceOptions {
  /** "write" takes the target's lock when it is first used. */
  readonly access: "read" | "write";
  /** By default, the nearest project at or above `cwd`. */
  readonly projectDir?: string | undefined;
  readonly cwd?: string | undefined;
  readonly target?: string | undefined;
  /** Replaces the file of a DuckDB target. */
  readonly database?: string | undefined;
  /** Each as it would follow `--var`. */
  readonly vars?: readonly string[] | undefined;
  readonly env?: ReadOptions["env"] | undefined;
  /** Works in this environment over production. For reading it must exist, unless `mayBeNew`. */
  readonly environment?: string | undefined;
  readonly mayBeNew?: boolean | undefined;
  /** @internal A file that `describe` wrote. It stands for the target, which is never opened. */
  readonly against?: string | undefined;
  readonly asOf?: Instant | undefined;
  readonly fullRefresh?: boolean | undefined;
  /** A Bruin project is read for one span of time: this, or `interval`, whose end is included. */
  readonly window?: ReadOptions["window"];
  readonly interval?: ReadOptions["interval"];
  readonly applyIntervalModifiers?: boolean | undefined;
  readonly variant?: string | undefined;
  readonly sensorMode?: ReadOptions["sensorMode"];
  readonly profilesDir?: string | undefined;
  /** Start nothing more after the first failure. */
  readonly failFast?: boolean | undefined;
  /** @internal */
  readonly invocation?: ReadOptions["invocation"];
  /** @internal Whether this project needs "write" after all. */
  readonly writesIn?: ((project: Project) => boolean) | undefined;
  /** @internal Prefer declared columns to asking a remote target. */
  readonly offline?: boolean | undefined;
  /** @internal See `CompileContext`. */
  readonly asWritten?: boolean | undefined;
  /** @internal Gains those that the project reads. */
  readonly secrets?: Secrets | undefined;
  /** Who holds the lock, as a waiting run is told. */
  readonly holder?: string | undefined;
  readonly lockTimeoutSeconds?: number | undefined;
  readonly signal?: AbortSignal | undefined;
  readonly onEvent?: ((event: EngineEvent) => void) | undefined;
}

const DEFAULT_LOCK_TIMEOUT_SECONDS = 600;

export function readOptions(
  options: Omit<WorkspaceOptions, "access">,
  frontEnd: FrontEnd,
  startedAt: Instant,
): ReadOptions {
  const cwd = resolve(options.cwd ?? ".");
  const fromCwd = (path: string | undefined): string | undefined =>
    path === undefined || path === ":memory:" ? path : resolve(cwd, path);
  return {
    root: fromCwd(options.projectDir) ?? nearestRoot(cwd),
    target: options.target,
    database: fromCwd(options.database),
    vars: options.vars ?? [],
    env: options.env ?? process.env,
    secrets: options.secrets,
    startedAt,
    fullRefresh: options.fullRefresh ?? false,
    window: options.window,
    interval: options.interval,
    applyIntervalModifiers: options.applyIntervalModifiers,
    variant: options.variant,
    sensorMode: options.sensorMode,
    profilesDir: fromCwd(options.profilesDir),
    invocation: options.invocation,
    classify: (sql) => classify(sql, frontEnd.tokenize),
    parse: frontEnd.references,
    tokenize: frontEnd.tokenize,
    isAggregate: frontEnd.isAggregate,
  };
}

/** What all the variants of a workspace have in common. */
type Shared = Omit<
  Workspace,
  "project" | "compiler" | "resolve" | "sql" | "columnsOf" | "read" | "variant" | "renderContext"
>;

function over(project: Project, shared: Shared, options: WorkspaceOptions, memory?: Memory): Workspace {
  const { frontEnd, startedAt } = shared;
  let compiler: Compiler | undefined;
  const ws: Workspace = {
    ...shared,
    project,
    variant: (nodes, how) => over({ ...project, nodes }, { ...shared, ...how }, options),
    get compiler() {
      compiler ??= createCompiler(ws, memory);
      return compiler;
    },
    async resolve(sql) {
      const query = withoutSecretNames(await frontEnd.resolve(sql, ws.compiler.catalog), ws.secrets);
      return options.asOf === undefined ? query : (await import("./as-of.js")).asOf(ws, query, options.asOf);
    },
    sql: (strings, ...fragments) => resolveFragments(ws, strings, fragments),
    columnsOf: (name) => ws.compiler.columnsOf(name),
    async read(name) {
      const node = ws.compiler.find(name);
      if (node && !isEphemeral(node)) {
        const scan = await ws.compiler.scanOf(node.name);
        return (await (await ws.backend()).describe(scan.relation)) && selectAll(scan);
      }
      const sql = `SELECT * FROM ${(node?.name ?? name).split(".").map(quoteName).join(".")}`;
      return ws.resolve(wholeFile("<generated>", sql)).catch((error: unknown) => {
        if (!node && hasCode(error, "unknown-table")) return undefined;
        throw error;
      });
    },
    renderContext: (overrides) => ({
      incremental: false,
      fullRefresh: options.fullRefresh ?? false,
      startedAt,
      query: async (sql) => (await ws.backend()).transaction((transaction) => runStatements(ws, transaction, sql)),
      describe: async (table) => (await ws.backend()).describe(table),
      warn: ws.warn,
      show: (message, level) => ws.emit({ kind: "said", message, level }),
      ...overrides,
    }),
  };
  return ws;
}

/** The warnings that are to be shown. Throws those that the project's tool takes for errors. */
function admitted({ tool }: Project, found: readonly Diagnostic[]): Diagnostic[] {
  const judged = found.map(warning).flatMap((each) => (tool ? (tool.judge(each) ?? []) : each));
  if (judged.some(isError)) throw new IngotError(judged.filter(isError), "usage");
  return judged;
}

/** @internal A workspace on a project that is already read. Closing it closes `frontEnd`. */
export async function workspaceOn(
  project: Project,
  frontEnd: FrontEnd,
  options: WorkspaceOptions & { readonly startedAt: Instant; readonly memory?: Memory },
  standIn?: StandIn,
): Promise<Workspace> {
  const { signal, startedAt, secrets = new Secrets() } = options;
  const warnings: Diagnostic[] = secrets.hideIn(admitted(project, project.warnings));
  const opened: Backend[] = [];
  const { memory = memoryOnDisk(project, secrets) } = options;
  const remote = new Remote({
    project,
    env: options.env ?? process.env,
    signal,
    onTransfer: (transfer) => shared.emit({ kind: "transfer", ...transfer }),
  });

  async function open(target: Target, access: OpenOptions["access"]): Promise<Backend> {
    const backend = await openBackend(target, {
      root: project.root,
      project: project.declaredName,
      access,
      holder: options.holder ?? "ingot",
      lockTimeoutSeconds: options.lockTimeoutSeconds ?? DEFAULT_LOCK_TIMEOUT_SECONDS,
      onWait: (holder) => shared.emit({ kind: "waiting", holder }),
      remote,
      signal,
    });
    opened.push(backend);
    return backend;
  }

  // A target that could not be opened is not tried again: each model would wait out the same timeout.
  let target: Promise<Backend> | undefined;

  const shared: Shared = {
    frontEnd,
    startedAt,
    signal,
    secrets,
    remote,
    warnings,
    offline: options.offline ?? false,
    asWritten: options.asWritten,
    probe: standIn?.probe,
    described: standIn?.described,
    access: options.access,
    failFast: options.failFast ?? project.tool?.failFast ?? false,
    graph: await dependencyGraph(project, frontEnd, memory),
    backend() {
      target ??= standIn
        ? standIn.backend((own) => open(own, "write"))
        : memory.target(() => open(project.target, options.access));
      return target;
    },
    local: lazy(() => open({ type: "duckdb", name: "local", schema: "main", database: ":memory:" }, "write")),
    warn: (diagnostic) => void warnings.push(...secrets.hideIn(admitted(project, [diagnostic]))),
    emit: (event) => options.onEvent?.(secrets.hideIn(event)),
    async close() {
      try {
        await remote.leave();
        await Promise.all(opened.splice(0).map((backend) => backend.close()));
      } finally {
        await remote.close();
        frontEnd.close();
        memory.save();
      }
    },
  };
  const discreet = await withoutSecretViews(
    { ...shared, project },
    options.access === "write" ? shared.warn : () => {},
  );
  const nodes = await withoutRemoteViews({ ...shared, project: { ...project, nodes: discreet } });
  return over({ ...project, nodes }, shared, options, memory);
}

async function openProduction(options: WorkspaceOptions): Promise<Workspace> {
  const startedAt = Date.now();
  const frontEnd = openFrontEnd();
  try {
    const reading = readOptions(options, frontEnd, startedAt);
    if (options.against !== undefined) {
      const file = { path: resolve(options.cwd ?? ".", options.against), shown: options.against };
      return await (await import("./describe/open.js")).openDescribed(file, reading, (project, standIn) =>
        workspaceOn(project, frontEnd, { ...options, startedAt }, standIn),
      );
    }
    const project = await readProject(reading);
    const access = options.writesIn?.(project) ? "write" : options.access;
    return await workspaceOn(project, frontEnd, { ...options, access, startedAt });
  } catch (error) {
    frontEnd.close();
    throw error;
  }
}

async function openAsked(options: WorkspaceOptions): Promise<Workspace> {
  const { environment, access, mayBeNew = access === "write" } = options;
  const production = await openProduction(options);
  if (environment === undefined) return production;
  try {
    return await (await import("./env/open.js")).openEnvironment(production, environment, mayBeNew);
  } catch (error) {
    await production.close();
    throw error;
  }
}

export function openWorkspace(options: WorkspaceOptions): Promise<Workspace> {
  const { secrets = new Secrets(options.env ?? process.env, options.vars) } = options;
  return openAsked({ ...options, secrets }).catch((error: unknown) => Promise.reject(secrets.hideIn(error)));
}
