/** What a source holds now, or why it cannot be read. */

import { isGlob } from "../../backends/files/listing.js";
import { definitionsBehind } from "../../compiler/behind.js";
import { withBadRow } from "../../compiler/csv/source.js";
import { missingSource, ofSource } from "../../compiler/sources.js";
import type { Scan } from "../../core/ir/nodes.js";
import type { Source } from "../../core/model/project.js";
import { isRemote } from "../../core/relation.js";
import type { Opened } from "../../core/state/document.js";
import type { Workspace } from "../workspace.js";
import type { HeldFiles } from "./held-files.js";
import type { SignalJson } from "./signals.js";
import { type Sensed, sense } from "./signals.js";

/** `previous` is the signal that the last run left. `files` are those of the run whose models go on to read the source. */
export async function senseSource(
  ws: Workspace,
  source: Source,
  scan: Scan,
  previous: Opened<SignalJson> | undefined,
  files: HeldFiles,
): Promise<Sensed> {
  const { backend } = files;
  const isTrusted = scan.relation.kind === "table" && (source.appendOnly || source.changesWithin);
  const definitions = isTrusted ? await definitionsBehind(ws, source.table) : [];
  const named = (error: unknown): unknown => (isRemote(scan.relation) ? ofSource(ws, source, error) : error);
  const sensed = await sense(backend, source, scan, previous, definitions).catch(async (error: unknown) => {
    if (isGlob(scan.relation)) throw named(await withBadRow(ws, source, scan.relation, error));
    if (isRemote(scan.relation)) throw named(error);
    throw (await backend.describe(scan.relation)) ? error : missingSource(ws, source);
  });
  if (sensed.pieces) files.place(scan, sensed.pieces);
  if (sensed.breach) ws.warn(sensed.breach);
  return sensed;
}
