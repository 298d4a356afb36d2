/** What an editor shows findings for and looks names up in: the nodes, and the checks that are queries. */
import { IngotError, orMistakes, type Span, textOf } from "../core/diagnostic.js";
import type { Body } from "../core/model/body.js";
import { hasQuery } from "../core/model/history.js";
import type { Project, ProjectNode } from "../core/model/project.js";
import type { Workspace } from "../engine/workspace.js";

export interface Subject {
  /** A node's name. No check's is the same. */
  readonly name: string;
  readonly span: Span;
  readonly node?: ProjectNode | undefined;
  /** Absent where it has no query. */
  readonly body?: Body | undefined;
}

export const pathOf = ({ span }: Pick<Subject, "span">): string => span.file.path;

export const subjectOf = (node: ProjectNode): Subject => ({
  name: node.name,
  span: node.span,
  node,
  body: node.kind === "model" && hasQuery(node) ? node.body : undefined,
});

export const subjectsOf = ({ nodes, checks }: Project): Subject[] => [
  ...nodes.map(subjectOf),
  ...checks.flatMap(({ name, span, rule }) =>
    rule.kind === "column" ? [] : { name: `check ${name}`, span, body: rule.body },
  ),
];

/** A check that YAML declares has no text of its own: macros write it. */
export const hasText = (subject: Subject): boolean => subject.node !== undefined || /\.sql$/i.test(pathOf(subject));

/**
 * Its SQL on a first build, and for a load also that of later runs, if its template gives other SQL then. The latter may
 * need the stored table, and is left out if it cannot be had.
 */
export async function sqlOf(ws: Workspace, { name, node, body }: Subject): Promise<Span[]> {
  if (body?.kind !== "template") return body ? [body.sql] : [];
  const render = async (incremental: boolean): Promise<Span> =>
    (await ws.compiler.render({ name, body }, { incremental, wholeHistory: !incremental })).sql;
  const first = await render(false);
  const later = node?.kind === "model" && node.strategy.kind === "load" ? await orMistakes(() => render(true)) : first;
  return later instanceof IngotError || textOf(later) === textOf(first) ? [first] : [first, later];
}
