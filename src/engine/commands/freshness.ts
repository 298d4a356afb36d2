/** How long ago rows last landed in each source, against the limits that it declares. */
import { type Diagnostic, failure } from "../../core/diagnostic.js";
import { formatInterval, type Interval } from "../../core/interval.js";
import { derived, integer, selectAll } from "../../core/ir/build.js";
import type { Query } from "../../core/ir/nodes.js";
import { keySql, raw } from "../../core/maintain/load/increment.js";
import type { SourceAge } from "../../core/model/artifacts.js";
import type { Freshness } from "../../core/model/freshness.js";
import type { Source } from "../../core/model/project.js";
import { type Selection, selectNodes } from "../../core/selectors.js";
import { formatInstant, type Instant, parseInstant, shift } from "../../core/time.js";
import { queryOf, rowsOf } from "../checks/check.js";
import type { Workspace } from "../workspace.js";
import { eachNode } from "./each-node.js";
import { runHooks } from "./hooks.js";

export interface FreshnessOptions extends Selection {
  readonly jobs?: number | undefined;
}

export interface FreshnessResult extends SourceAge {
  readonly diagnostics: readonly Diagnostic[];
}

type Watched = Source & { readonly freshness: Freshness };

async function newestQuery(ws: Workspace, { name, freshness: { loadedAt } }: Watched): Promise<Query> {
  if (loadedAt.kind === "template") return queryOf({ ...ws, reader: await ws.backend() }, loadedAt);
  const rows = await rowsOf(ws, name);
  return ws.sql`SELECT max(${raw(keySql(rows, loadedAt.column))}) FROM ${rows}`;
}

/** A time with a zone is printed with the offset of the session's. */
function timeOf(text: string): Instant | undefined {
  const [, local = text, sign = "+", hours = "0", minutes = "0"] =
    /^(.+:[\d.]+)([-+])(\d\d)(?::?(\d\d))?$/.exec(text) ?? [];
  const time = parseInstant(local);
  return time === undefined ? undefined : time - Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes)) * 60_000;
}

async function loadedAtOf(ws: Workspace, source: Watched): Promise<Instant | undefined> {
  const query = selectAll(derived(await newestQuery(ws, source), "newest"));
  const { columns, rows } = await (await ws.backend()).rows({ ...query, limit: integer(2) });
  const text = rows[0]?.[0] ?? undefined;
  const time = text === undefined ? undefined : timeOf(text);
  const isSingle = columns.length === 1 && rows.length <= 1;
  if (isSingle && (text === undefined || time !== undefined)) return time;
  throw failure({
    code: "bad-freshness",
    message: `The load time of ${source.name} is ${isSingle ? `${text}, which is no time` : "more than one value"}.`,
    help: "Name a column of timestamps, or give a query of one row with one timestamp.",
    span: source.freshness.span,
  });
}

/** A source without rows is older than any limit. */
async function measure(ws: Workspace, source: Watched): Promise<FreshnessResult> {
  const { name, freshness } = source;
  const started = performance.now();
  const loadedAt = await loadedAtOf(ws, source);
  const age = { name, loadedAt, measuredAt: Date.now(), seconds: (performance.now() - started) / 1000 };
  const isPast = (limit: Interval | undefined): boolean =>
    limit !== undefined && (loadedAt === undefined || loadedAt < shift(age.measuredAt, limit, -1));
  const limit = [freshness.errorAfter, freshness.warnAfter].find(isPast);
  if (!limit) return { ...age, status: "passed", diagnostics: [] };
  const isError = isPast(freshness.errorAfter);
  const stale: Diagnostic = {
    code: "stale-source",
    severity: isError ? "error" : "warning",
    message:
      loadedAt === undefined
        ? `Source ${name} has no row with a load time.`
        : `The newest row of ${name} landed at ${formatInstant(loadedAt)} UTC, more than ${formatInterval(limit)} ago.`,
    help: "Check what loads it, or raise its limit.",
    span: freshness.span,
  };
  return { ...age, status: isError ? "failed" : "warned", diagnostics: [stale] };
}

/** Of the selected sources that declare a limit. One that cannot be measured stops no other. */
export async function freshness(ws: Workspace, options: FreshnessOptions = {}): Promise<FreshnessResult[]> {
  const sources = selectNodes(ws.project, ws.graph, options)
    .map(ws.compiler.node)
    .filter((node): node is Watched => node.kind === "source" && node.freshness !== undefined);
  // A target that is out of reach is one error, not one for each.
  if (sources.length > 0) await ws.backend();
  await runHooks(
    ws,
    "start",
    sources.map(({ name }) => ({ name, kind: "source" })),
  );
  const found = await eachNode(ws, sources, { jobs: options.jobs, work: (source) => measure(ws, source) });
  const results = found.map((each): FreshnessResult => {
    if ("measuredAt" in each) return each;
    const message = each.diagnostics.map(({ message }) => message).join("\n");
    return { ...each, status: "error", message, measuredAt: Date.now(), seconds: 0 };
  });
  await runHooks(
    ws,
    "end",
    results.map((each) => ({ ...each, kind: "source" })),
  );
  return results;
}
