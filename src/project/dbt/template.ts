/** The second rendering of a resource, which gives the SQL that runs. */

import { failure, present, type Span, textOf } from "../../core/diagnostic.js";
import type { RenderContext } from "../../core/model/body.js";
import type { TableName } from "../../core/relation.js";
import { significant } from "../../core/syntax/tokens.js";
import { DAY } from "../../core/time.js";
import { isSymbol, quoted } from "../../core/token.js";
import { findNamed } from "../../core/types.js";
import { type Environment, fn, moment, spliced, str } from "../jinja/index.js";
import type { Connection } from "./adapter.js";
import { listOf, textAt } from "./config.js";
import { batchBounds, environmentOf, type Phase } from "./context.js";
import { locationToRead, savedLocation } from "./defer.js";
import { registerExternal } from "./external.js";
import { graphValue } from "./graph.js";
import type { Manifest } from "./manifest.js";
import { Relation, tableAt } from "./relation.js";
import { isEphemeral, type Reference, type Resource } from "./resource.js";
import type { Site } from "./site.js";

export interface Rendering extends Pick<Phase, "overrides" | "names"> {
  readonly connection: Connection;
  /** A unit test gives rows for these, so they are named as tables even if they are ephemeral or files. */
  readonly mocked?: readonly Resource[];
}

const cteName = ({ location }: Resource): string => quoted(`__dbt__cte__${location.identifier}`);

/** Text would be compared with the bounds as text, and a date with their dates, which puts a row in the wrong batch. */
function batchFilter(table: TableName, column: string, { context, wait }: Connection): string | undefined {
  if (!context.batch) return undefined;
  const columns = context.batchClock && wait(() => context.describe(table))?.columns;
  const kind = findNamed(columns ?? [], column)?.type.kind;
  const isCast = kind === "VARCHAR" || (kind === "DATE" && context.batch.end - context.batch.start < DAY);
  const time = isCast ? `cast(${column} as timestamp)` : column;
  const [start, end] = batchBounds(context).map(str);
  return `${time} >= '${start}' and ${time} < '${end}'`;
}

function sampleFilter({ flags: { sample } }: Site, { kind }: Resource, column: string): string | undefined {
  if (!sample || (kind !== "model" && kind !== "snapshot")) return undefined;
  const [start, end] = [sample.start, sample.end].map((time) => str(moment(BigInt(time) * 1000n, "aware")));
  return `${column} >= '${start}' and ${column} < '${end}'`;
}

/** What follows `where` when `reader` sees only some rows of `parent`: those of its batch, of `--sample`, or none. */
function rowFilter(site: Site, reader: Resource, parent: Resource, connection: Connection): string | undefined {
  if (site.flags.empty) return "false limit 0";
  const column = textAt(parent.config, "event_time");
  if (column === undefined) return undefined;
  const table = tableAt(parent.location, site.profile.home ?? "");
  const filters = [batchFilter(table, column, connection), sampleFilter(site, reader, column)];
  return filters.filter(Boolean).join(" and ") || undefined;
}

/** A source has its own `quoting`, and everything else has the project's. */
function unquotedParts({ root }: Site, { config, kind }: Resource): ("database" | "schema" | "identifier")[] {
  const quoting = (kind === "source" ? config.get("quoting") : root.settings.at("quoting"))?.value;
  return (["database", "schema", "identifier"] as const).filter(
    (part) => quoting instanceof Map && quoting.get(part) === false,
  );
}

const hiddenParent = ({ name, span }: Reference): Error =>
  failure({
    code: "hidden-dependency",
    message: `The ref to ${name} is not reached while the project is read, so ${name} may not be built yet.`,
    help: `Add the line -- depends_on: {{ ref('${name}') }} outside any condition.`,
    span,
  });

/** `onEphemeral` is told of each parent that must be put before the query as a CTE. */
export function runningEnvironment(
  manifest: Manifest,
  resource: Resource,
  { mocked = [], ...rendering }: Rendering,
  onEphemeral: (parent: Resource) => void = () => {},
): Environment {
  const { site } = manifest;
  const parents = manifest.parents(resource);
  function resolve(reference: Reference): Relation {
    const parent = manifest.find(reference, resource);
    if (!parent) throw failure(manifest.unknown(reference));
    if (mocked.includes(parent)) return new Relation(parent.location);
    const isKnown = resource.kind === "operation" || parent.kind === "source" || parents.includes(parent);
    if (!isKnown) throw hiddenParent(reference);
    if (parent.kind === "source" && parent.fault) throw parent.fault;
    // A unit test reads all the rows that it gives.
    const filter = mocked.length > 0 ? undefined : rowFilter(site, resource, parent, rendering.connection);
    if (isEphemeral(parent)) {
      onEphemeral(parent);
      return new Relation({
        identifier: `__dbt__cte__${parent.location.identifier}`,
        external: cteName(parent),
        type: "cte",
        filter,
      });
    }
    const external = site.profile.target.type === "spark" ? undefined : parent.external;
    const location = locationToRead(site, parent, rendering.connection);
    return new Relation({ ...location, unquoted: unquotedParts(site, parent), external, filter });
  }
  const { connection } = rendering;
  const registerFiles = fn(["selected"], (selected) => {
    const environmentFor = (model: Resource): Environment => runningEnvironment(manifest, model, { connection });
    return void registerExternal(manifest, listOf(selected).map(str), environmentFor, connection);
  });
  const names = {
    this: () => new Relation({ ...resource.location, unquoted: unquotedParts(site, resource) }),
    graph: () => graphValue(manifest),
    selected_resources: () => [...(site.selection.ids?.() ?? [])],
    defer_relation() {
      const saved = savedLocation(site, resource);
      return saved ? new Relation(saved) : null;
    },
    _ingot_register_external: () => registerFiles,
    ...rendering.names,
  };
  return environmentOf(site, resource, { ...rendering, resolve, names });
}

/** The query of a resource, after the ephemeral models that it reads. */
export function renderQuery(manifest: Manifest, resource: Resource, rendering: Rendering): Span {
  const { wait, context } = rendering.connection;
  const whole: RenderContext = { ...context, batch: undefined };
  const ctes = new Map<Resource, Span>();
  const seen = new Set<Resource>();
  function render(each: Resource, how: Rendering): Span {
    if (each.fault) throw each.fault;
    const needed: Resource[] = [];
    const sql = present(each.render)(runningEnvironment(manifest, each, how, (parent) => needed.push(parent)));
    for (const parent of needed) {
      if (seen.size < seen.add(parent).size)
        ctes.set(parent, render(parent, { ...rendering, connection: { wait, context: whole } }));
    }
    // A query that another will enclose cannot end in a semicolon.
    const code = textOf(sql).includes(";") ? wait(() => manifest.site.options.tokenize(sql)) : [];
    const isEnded = isSymbol(
      code.findLast(({ kind }) => kind !== "comment"),
      ";",
    );
    return isEnded ? { ...sql, end: significant(code).at(-1)?.span.end ?? sql.start } : sql;
  }
  const own = render(resource, rendering);
  const sql = ctes.size === 0 ? own : afterCtes(resource, ctes, own);
  if (!rendering.mocked)
    for (const [each, text] of [...ctes, [resource, sql] as const]) manifest.compiled.set(each, text);
  return sql;
}

function afterCtes(resource: Resource, ctes: ReadonlyMap<Resource, Span>, sql: Span): Span {
  const defined = [...ctes].flatMap(([parent, body], at) => [
    `${at ? "," : "with"} ${cteName(parent)} as (\n`,
    body,
    "\n)",
  ]);
  return spliced(resource.span, [...defined, "\nselect * from (\n", sql, "\n) as _model"]);
}
