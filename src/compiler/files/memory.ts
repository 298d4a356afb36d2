/** The record of a source's inferred columns. Compiling writes nothing, so a new one waits here for the end of a run. */
import type { Source } from "../../core/model/project.js";
import type { Workspace } from "../../engine/workspace.js";

const keyOf = ({ name }: Source): string => `source-columns:${name.toLowerCase()}`;

// Each workspace reads its project anew, so a source stands for its workspace too.
const unsaved = new WeakMap<Source, string>();

/** On Spark the source is a table, whose own columns count. */
export async function memoryOf(ws: Workspace, source: Source): Promise<string | undefined> {
  if (ws.project.target.type === "spark") return undefined;
  const key = keyOf(source);
  return (await (await ws.backend()).readState([key])).get(key)?.document;
}

export const remember = (source: Source, document: string): void => void unsaved.set(source, document);

/** By state key. An environment leaves them to production, which must hear of a change too. */
export function inferredRecords({ project, environment }: Workspace): (readonly [string, string])[] {
  if (environment || project.target.type === "spark") return [];
  return project.nodes.flatMap((node) => {
    const document = node.kind === "source" && unsaved.get(node);
    return document ? [[keyOf(node), document] as const] : [];
  });
}
