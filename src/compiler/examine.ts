/** Templates where a project is only examined: they see their inputs as those are written, and not as they were built. */
import { type Span, textOf } from "../core/diagnostic.js";
import { ancestors } from "../core/graph.js";
import type { RenderContext, Rendered, Template } from "../core/model/body.js";
import type { Project, ProjectNode } from "../core/model/project.js";
import { strategyOf } from "../core/model/strategy.js";
import { quoteTable } from "../core/quote.js";
import type { Catalog } from "../core/resolve/catalog.js";
import { edit, edited } from "../core/syntax/splice.js";
import type { Field } from "../core/types.js";
import { targetTable } from "./catalog.js";
import type { CompileContext } from "./context.js";
import { namesOf } from "./names.js";
import { isOnlyQuery } from "./verbatim.js";

/** A dbt source may be rendered as SQL that reads its files. Where that follows FROM or JOIN, its table takes the place. */
function withSourcesNamed({ nodes }: Project, sql: Span): Span {
  const sources = nodes.flatMap((node) =>
    node.kind === "source" && node.readAs ? { ...node, text: node.readAs } : [],
  );
  const edits = [...(sources.length > 0 ? textOf(sql) : "").matchAll(/\b(?:from|join)\s+/gi)].flatMap((keyword) => {
    const start = sql.start + keyword.index + keyword[0].length;
    const source = sources.find(({ text }) => sql.file.text.startsWith(text, start));
    return source ? edit({ start, end: start + source.text.length }, quoteTable(source.table)) : [];
  });
  const outermost = edits.filter(({ start }) => !edits.some((other) => other.start < start && start < other.end));
  return outermost.length > 0 ? edited(sql, outermost) : sql;
}

export interface Examiner {
  /** The models whose templates asked the target. */
  readonly asked: ReadonlySet<string>;
  /** Of the template's statements, only queries are run. */
  render(name: string, template: Template, context: RenderContext): Promise<Rendered>;
  /** A model that it names without depending on it is whatever was built. That one may even read it. */
  catalogOf(name: string): Catalog;
}

export function examinerOf(
  ws: CompileContext,
  catalog: Catalog,
  columnsOf: (node: ProjectNode) => Promise<readonly Field[]>,
): Examiner {
  const [{ graph, project }, names, asked] = [ws, namesOf(ws.project), new Set<string>()];
  const isInput = ({ name: input }: ProjectNode, name: string): boolean =>
    graph.inputsOf(name).includes(input) || ancestors(graph, graph.inputsOf(name)).has(input);

  const contextOf = (name: string, context: RenderContext): RenderContext => ({
    ...context,
    async query(sql) {
      asked.add(name);
      return (await isOnlyQuery(ws, sql)) ? context.query(sql) : { columns: [], rows: [] };
    },
    async describe(table) {
      const node = names.at(table);
      if (node && isInput(node, name))
        return { kind: strategyOf(node) === "view" ? "view" : "table", columns: await columnsOf(node) };
      asked.add(name);
      return context.describe(table);
    },
  });

  return {
    asked,
    async render(name, template, context) {
      const rendered = await template.render(contextOf(name, context));
      return { ...rendered, sql: withSourcesNamed(project, rendered.sql) };
    },
    catalogOf: (name) => ({
      ...catalog,
      table(reference) {
        const node = names.node(reference.path)?.node;
        return node?.kind === "model" && !isInput(node, name)
          ? targetTable(ws, names, reference)
          : catalog.table(reference);
      },
    }),
  };
}
