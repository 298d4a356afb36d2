/** A dbt source may be rendered as SQL that reads its files. Where a project is only examined, it keeps its name. */
import { type Span, textOf } from "../core/diagnostic.js";
import type { Project } from "../core/model/project.js";
import { quoteTable } from "../core/quote.js";
import { edit, edited } from "../core/syntax/splice.js";

/** The SQL with the source's table wherever such SQL follows FROM or JOIN. */
export function withSourcesNamed({ nodes }: Project, sql: Span): Span {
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
