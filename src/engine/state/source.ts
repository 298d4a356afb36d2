/** What a source holds now, or why it cannot be read. */
import type { Source } from "../../core/model/project.js";
import { missingSource } from "../compile/sources.js";
import type { Workspace } from "../contracts.js";
import { withBadRow } from "../csv/source.js";
import { type Sensed, sense } from "./signals.js";

/** `previous` is the document that the last run left. */
export async function senseSource(
  ws: Workspace,
  source: Source,
  { previous, rescan }: { readonly previous: string | undefined; readonly rescan: boolean },
): Promise<Sensed> {
  const [backend, scan] = [await ws.backend(), await ws.compiler.scanOf(source.name)];
  const sensed = await sense(backend, source, scan, rescan ? undefined : previous).catch(async (error: unknown) => {
    if (scan.relation.kind === "files" && scan.relation.format === "csv")
      throw await withBadRow(ws, source, scan.relation, error);
    throw (await backend.describe(scan.relation)) ? error : missingSource(ws, source);
  });
  const { partitions, unplaced } = sensed.content;
  // Files that were all removed are an emptied source; files that were never there are a wrong path.
  const neverThere = previous === undefined && partitions.size + unplaced.rows === 0 && scan.relation.kind === "files";
  if (neverThere && (await backend.pieces(scan.relation))?.length === 0 && source.files?.format !== "delta") {
    throw missingSource(ws, source);
  }
  return sensed;
}
