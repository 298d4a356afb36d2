/** The site: one file that holds its style, its script and its data. */
import { type Diagnostic, IngotError, isError, warning, wholeFile } from "../../../core/diagnostic.js";
import { ancestors, descendants } from "../../../core/graph.js";
import type { Model } from "../../../core/model/project.js";
import { windowsOf } from "../../../core/time.js";
import type { Listing, Mark, Site, SitePage, Standing } from "../../../site/data.js";
import { maintenance } from "../../execute/compiled.js";
import type { Workspace } from "../../workspace.js";
import { readerOf } from "../run/propagate.js";
import { reasonText } from "../run/report.js";
import { type ModelStatus, status } from "../status.js";
import { columnsOf, type Entry, orProblem } from "./catalog.js";
import { lastCosts } from "./costs.js";
import { asWritten, lineageAround } from "./lineage.js";
import { SIGNATURE } from "./seal.js";

const standingOf = ({ status, grain, partitions, reasons }: ModelStatus): Standing => ({
  status,
  grain,
  runs: (["fresh", "missing", "stale"] as const).flatMap((kind) => {
    const starts = partitions.filter((partition) => partition.status === kind).map(({ start }) => start);
    return windowsOf(starts, grain ?? "day").map((window) => ({ ...window, status: kind }));
  }),
  reasons: reasons.map(reasonText),
});

/** A target that cannot be read costs the strips and a warning. A refused model costs only its own and its readers'. */
async function standingsOf(ws: Workspace, entries: readonly Entry[]): Promise<ReadonlyMap<string, Standing>> {
  const refused = entries.filter(({ explanation }) => explanation.diagnostics.some(isError));
  const unknown = descendants(
    ws.graph,
    refused.map(({ page }) => page.name),
  );
  const select = entries.map(({ page }) => page.name).filter((name) => !unknown.has(name));
  const found =
    select.length === 0 ? { models: [], diagnostics: [] } : await orProblem(ws, () => status(ws, { select }));
  const noStrips = (each: Diagnostic): Diagnostic =>
    warning({ ...each, message: `${each.message}\nThe site cannot show which partitions are fresh there.` });
  for (const each of found.diagnostics.filter(isError)) ws.warn(noStrips(each));
  return new Map(found instanceof IngotError ? [] : found.models.map((model) => [model.name, standingOf(model)]));
}

async function marksOf(ws: Workspace, { sql = "" }: Listing): Promise<Mark[]> {
  const found = await orProblem(ws, () => ws.frontEnd.tokenize(wholeFile("<generated>", sql)));
  const tokens = found instanceof IngotError ? [] : found;
  // Where keywords are written in capitals, one in lower case, such as `day`, is a name.
  const inCapitals = tokens.some(({ text }) => text === "SELECT");
  return tokens.flatMap(({ kind, keyword, text, span }): Mark[] => {
    if (kind !== "word" && kind !== "symbol") return [[span.start, text.length, kind]];
    return keyword && (!inCapitals || text === text.toUpperCase()) ? [[span.start, text.length, "keyword"]] : [];
  });
}

async function plainReader(ws: Workspace, model: Model): Promise<Site["readers"][number]> {
  const { name } = model;
  const found = await orProblem(ws, () => Promise.all([readerOf(ws, model), maintenance(ws, model)]));
  if (found instanceof IngotError)
    return { name, ordered: false, edges: ws.graph.inputsOf(name).map((input) => ({ input, reaches: [] })) };
  const [{ edges }, { unit }] = found;
  return {
    name,
    ordered: unit?.analysis.ordered ?? false,
    edges: edges.map((edge) => ({ ...edge, reaches: edge.reaches.map(({ rule }) => rule) })),
  };
}

export async function siteOf(ws: Workspace, entries: readonly Entry[]): Promise<Site> {
  const { project, graph, compiler } = ws;
  const standings = await standingsOf(ws, entries);
  const costs = await lastCosts(ws);
  // The days of a source say nothing where no model is kept by them.
  const isTimed = entries.some(
    ({ page, explanation }) => page.kind === "model" && (page.grain ?? explanation.increments),
  );
  const written = asWritten(ws);
  const pages: SitePage[] = [];
  for (const { page } of entries) {
    const marks = await Promise.all(page.listings.map((listing) => marksOf(ws, listing)));
    const grain = isTimed ? page.grain : undefined;
    const columns = page.columns.length > 0 ? page.columns : await columnsOf(written, compiler.node(page.name));
    pages.push({
      ...page,
      grain,
      columns,
      marks,
      standing: standings.get(page.name),
      costs: costs.get(page.name) ?? [],
    });
  }
  const names = pages.map(({ name }) => name);
  const upstream = ancestors(graph, names);
  const models = graph.order
    .filter((name) => upstream.has(name))
    .map(compiler.node)
    .filter((node) => node.kind === "model");
  const readers = await Promise.all(models.map((model) => plainReader(ws, model)));
  const about = { project: project.name, target: project.target.name, generatedAt: ws.startedAt };
  const site = { ...about, pages, readers, ...(await lineageAround(written, names)) };
  // Only now have the templates without a page read their variables.
  return ws.secrets.hideIn(site);
}

export async function htmlOf(site: Site): Promise<string> {
  const { script, style } = await import("#site-assets");
  // With no `<` in it, the data can neither end its element nor open a comment.
  const data = JSON.stringify(site).replaceAll("<", "\\u003c");
  return `<!doctype html>
<!-- ${SIGNATURE} -->
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>ingot</title>
<style>${style}</style>
</head>
<body>
<noscript>This page needs JavaScript. <code>ingot docs generate</code> writes the same as markdown.</noscript>
<script id="site" type="application/json">${data}</script>
<script>${script}</script>
</body>
</html>
`;
}
