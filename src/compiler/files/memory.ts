/** The record of a source's inferred columns. Compiling writes nothing, so a new one waits here for the end of a run. */
import { abilitiesOf } from "../../core/model/abilities.js";
import type { Source } from "../../core/model/project.js";
import type { CompileContext } from "../context.js";

const keyOf = ({ name }: Source): string => `source-columns:${name.toLowerCase()}`;

// Each workspace reads its project anew, so a source stands for its workspace too.
const unsaved = new WeakMap<Source, string>();

/** On Spark the source is a table, whose own columns count. */
export async function memoryOf(ws: CompileContext, source: Source): Promise<string | undefined> {
  if (!abilitiesOf(ws.project.target).isEmbedded) return undefined;
  const key = keyOf(source);
  return (await (await ws.backend()).readState([key])).get(key)?.document;
}

export const remember = (source: Source, document: string): void => void unsaved.set(source, document);

/** By state key. An environment leaves them to production, which must hear of a change too. */
export function inferredRecords({ project, environment }: CompileContext): (readonly [string, string])[] {
  if (environment || !abilitiesOf(project.target).isEmbedded) return [];
  return project.nodes.flatMap((node) => {
    const document = node.kind === "source" && unsaved.get(node);
    return document ? [[keyOf(node), document] as const] : [];
  });
}
