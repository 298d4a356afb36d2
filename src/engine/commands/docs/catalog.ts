/** Everything that the project's files and SQL say of each model, seed and source. It reads no rows. */

import { relative } from "node:path";
import { isEphemeral } from "../../../compiler/compiler.js";
import { type Diagnostic, IngotError, isError, orMistakes, placeOf, textOf } from "../../../core/diagnostic.js";
import { formatInterval } from "../../../core/interval.js";
import type { Query } from "../../../core/ir/nodes.js";
import { mapScans } from "../../../core/ir/walk.js";
import { maintainerOf } from "../../../core/maintain/table.js";
import { abilitiesOf } from "../../../core/model/abilities.js";
import { isProgram } from "../../../core/model/history.js";
import { type Model, originOf, type ProjectNode } from "../../../core/model/project.js";
import { foreignLabel, isRemote, tableLabel } from "../../../core/relation.js";
import { type Selection, selectNodes } from "../../../core/selectors.js";
import { findNamed, typeText } from "../../../core/types.js";
import { printQuery } from "../../../dialects/duckdb/print.js";
import type { Figure, Listing, Page, Read } from "../../../site/data.js";
import type { Workspace } from "../../workspace.js";
import type { Bound, Side } from "../explain/bounds.js";
import { type Explanation, explainNode, promisesOf } from "../explain/explain.js";
import { quoteOf } from "../explain/json.js";
import { checkedText, edgeText, natureOf, reachText, readText, stepsOf, windowSentences } from "../explain/wording.js";
import { asSparkSql } from "../portable.js";
import { upkeepOf } from "./upkeep.js";

export interface Entry {
  readonly explanation: Explanation;
  readonly page: Page;
}

/** A part of a page that cannot be had leaves the rest of it standing. */
export const orProblem = <T>(ws: Workspace, work: () => Promise<T>): Promise<T | IngotError> =>
  orMistakes(work, ws.signal);

export async function columnsOf(ws: Workspace, { name, columns: declared }: ProjectNode): Promise<Page["columns"]> {
  const found = await orProblem(ws, () => ws.columnsOf(name));
  const columns =
    found instanceof IngotError ? declared : found.map(({ name, type }) => ({ name, type: typeText(type) }));
  return columns.map(({ name, type = "" }) => {
    return { name, type, description: findNamed(declared, name)?.description ?? "" };
  });
}

/** Documentation is shared, so it names files from the project's folder. */
const withRelativePaths = ({ project }: Workspace, query: Query): Query =>
  mapScans(query, (scan) =>
    scan.relation.kind === "files" && !isRemote(scan.relation)
      ? { ...scan, relation: { ...scan.relation, path: relative(project.root, scan.relation.path) } }
      : scan,
  );

async function listingsOf(ws: Workspace, model: Model): Promise<Listing[]> {
  const { body, span, name } = model;
  const written: Listing = { engine: "source", sql: (body.kind === "sql" ? textOf(body.sql) : span.file.text).trim() };
  if (isProgram(model)) return [written];
  const listing = async (engine: Listing["engine"], print: (query: Query) => string): Promise<Listing> => {
    const sql = await orProblem(ws, async () => print((await ws.compiler.model(name)).query));
    return sql instanceof IngotError ? { engine, problem: sql.message } : { engine, sql };
  };
  return [
    written,
    await listing("duckdb", (query) => printQuery(withRelativePaths(ws, query))),
    await listing("spark", (query) => asSparkSql(ws, query)),
  ];
}

const figureOf = (label: string, { length, clauses }: Side): Figure => ({
  label: `${label} ${formatInterval(length)}`,
  clauses: clauses.map(({ says, span, assumed }) => {
    return { says, place: placeOf(span), sql: assumed ? undefined : quoteOf(span).text };
  }),
});

const readOf = (bound: Bound): Read => ({
  input: bound.input,
  reach: reachText(bound),
  figures: bound.bands
    .flatMap((band) => {
      const which = bound.bands.length > 1 ? `${readText(band)}: ` : "";
      return [figureOf(`${which}before`, band.before), figureOf(`${which}after`, band.after)];
    })
    .filter(({ clauses }) => clauses.length > 0),
});

/** An edge from a view that is seen through carries the reach into what lies behind it. */
function edgeLabel({ graph }: Workspace, { node, increments, maintenance }: Explanation, input: string): string {
  const by = maintenance?.get(input)?.by;
  if (!increments && (by === "keys" || by === "partials")) return by === "keys" ? "by key" : "partials";
  if (!increments) return node.kind === "model" && maintainerOf(node).method === "whole" ? "whole" : "";
  const [reached, labels] = [new Set([input]), new Set<string>()];
  for (const name of reached) {
    const bound = increments.bounds.find((each) => each.input === name);
    if (bound) labels.add(edgeText(bound));
    else for (const behind of graph.inputsOf(name)) reached.add(behind);
  }
  return [...labels].join(", ");
}

function factsOf({ project }: Workspace, node: ProjectNode): Page["facts"] {
  const origin = abilitiesOf(project.target).isEmbedded ? originOf(node) : undefined;
  const path = origin?.kind === "files" && (isRemote(origin) ? origin.path : relative(project.root, origin.path));
  return Object.entries({
    File: node.span.file.path,
    Table: origin || isEphemeral(node) ? undefined : tableLabel(node.table),
    Reads: origin?.kind === "foreign" ? foreignLabel(origin) : path,
    Owner: node.owner,
  }).flatMap(([label, value]) => (value ? [[label, value] as const] : []));
}

const problemOf = (diagnostic: Diagnostic): Page["problems"][number] => ({
  severity: isError(diagnostic) ? "error" : "warning",
  message: diagnostic.message,
  help: diagnostic.help,
  place: diagnostic.span?.file.path ? placeOf(diagnostic.span) : undefined,
});

async function pageOf(ws: Workspace, explanation: Explanation): Promise<Page> {
  const { node, inputs, increments, folding, diagnostics } = explanation;
  const { name, kind, description, tags } = node;
  return {
    name,
    kind,
    description,
    tags,
    nature: natureOf(explanation),
    upkeep: upkeepOf(explanation),
    facts: factsOf(ws, node),
    grain: node.clock?.grain,
    ordered: increments?.ordered ?? false,
    inputs: inputs.map((input) => ({ name: input, label: edgeLabel(ws, explanation, input) })),
    columns: await columnsOf(ws, node),
    reads: increments?.bounds.map(readOf) ?? [],
    lateness: increments?.lateness && figureOf("A partition can gain rows for", increments.lateness),
    windows: windowSentences(explanation),
    assumptions: (increments?.assumptions ?? promisesOf(node)).map(({ says, span, checkedBy }) => {
      return { says, place: placeOf(span), checked: checkedText[checkedBy] };
    }),
    aggregates: folding?.parts.map((part) => ({ sql: quoteOf(part.span).text, steps: stepsOf(part) })) ?? [],
    problems: diagnostics.map(problemOf),
    listings: node.kind === "model" ? await listingsOf(ws, node) : [],
  };
}

/** In dependency order. */
export async function catalogOf(ws: Workspace, selection: Selection): Promise<Entry[]> {
  const entries: Entry[] = [];
  for (const name of selectNodes(ws.project, ws.graph, selection)) {
    const explanation = await explainNode(ws, ws.compiler.node(name));
    entries.push({ explanation, page: await pageOf(ws, explanation) });
  }
  // Only now has every template read its variables.
  return entries.map((entry) => ({ ...entry, page: ws.secrets.hideIn(entry.page) }));
}
