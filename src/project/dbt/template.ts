/** The second rendering of a resource, which gives the SQL that runs. */
import { failure, present, type Span, textOf } from "../../core/diagnostic.js";
import type { RenderContext } from "../../core/model/body.js";
import { significant } from "../../core/syntax/tokens.js";
import { DAY } from "../../core/time.js";
import { isSymbol, quoted } from "../../core/token.js";
import { findNamed } from "../../core/types.js";
import { type Environment, fn, spliced, str, type Value } from "../jinja/index.js";
import type { Connection } from "./adapter.js";
import { listOf, textAt } from "./config.js";
import { batchBounds, environmentOf, type Phase } from "./context.js";
import { registerExternal } from "./external.js";
import type { Manifest } from "./manifest.js";
import { Relation, tableAt } from "./relation.js";
import { isEphemeral, type Reference, type Resource, resourceValue, uniqueId } from "./resource.js";

export interface Rendering extends Pick<Phase, "overrides" | "names"> {
  readonly connection: Connection;
  /** A unit test gives rows for these, so they are named as tables even if they are ephemeral or files. */
  readonly mocked?: readonly Resource[];
}

const cteName = ({ location }: Resource): string => quoted(`__dbt__cte__${location.identifier}`);

/** Text would be compared with the bounds as text, and a date with their dates, which puts a row in the wrong batch. */
function batchFilter({ site }: Manifest, parent: Resource, { context, wait }: Connection): string | undefined {
  const column = textAt(parent.config, "event_time");
  if (!context.batch || column === undefined) return undefined;
  const table = tableAt(parent.location, site.profile.home ?? "");
  const columns = context.batchClock && wait(() => context.describe(table))?.columns;
  const kind = findNamed(columns ?? [], column)?.type.kind;
  const isCast = kind === "VARCHAR" || (kind === "DATE" && context.batch.end - context.batch.start < DAY);
  const time = isCast ? `cast(${column} as timestamp)` : column;
  const [start, end] = batchBounds(context).map(str);
  return `${time} >= '${start}' and ${time} < '${end}'`;
}

function unquotedParts({ config, kind }: Resource): ("database" | "schema" | "identifier")[] {
  const quoting = kind === "source" ? config.get("quoting")?.value : undefined;
  return (["database", "schema", "identifier"] as const).filter(
    (part) => quoting instanceof Map && quoting.get(part) === false,
  );
}

function graphValue({ resources, parents }: Manifest): Value {
  const section = (sources: boolean): Value =>
    new Map(
      resources
        .filter(({ kind }) => (kind === "source") === sources)
        .map((resource) => [uniqueId(resource), resourceValue(resource, parents(resource))]),
    );
  return new Map(
    Object.entries({ nodes: section(false), sources: section(true), exposures: new Map(), metrics: new Map() }),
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
    const filter = batchFilter(manifest, parent, rendering.connection);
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
    return new Relation({ ...parent.location, unquoted: unquotedParts(parent), external, filter });
  }
  const { connection } = rendering;
  const registerFiles = fn(["selected"], (selected) => {
    const environmentFor = (model: Resource): Environment => runningEnvironment(manifest, model, { connection });
    return void registerExternal(manifest, listOf(selected).map(str), environmentFor, connection);
  });
  const names = {
    graph: () => graphValue(manifest),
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
  const sql = render(resource, rendering);
  if (ctes.size === 0) return sql;
  const defined = [...ctes].flatMap(([parent, body], at) => [
    `${at ? "," : "with"} ${cteName(parent)} as (\n`,
    body,
    "\n)",
  ]);
  return spliced(resource.span, [...defined, "\nselect * from (\n", sql, "\n) as _model"]);
}
