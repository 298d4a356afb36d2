/** The record of what a source with expiring rows held, and has lost. */

import { present as known } from "../../core/diagnostic.js";
import type { Fingerprint } from "../../core/fingerprint.js";
import { columnNamed, selectAll } from "../../core/ir/build.js";
import { codingFor, partitionCoding } from "../../core/ir/clock.js";
import type { Scan } from "../../core/ir/nodes.js";
import { fitsClock } from "../../core/model/clock.js";
import type { Source } from "../../core/model/project.js";
import { tableKey } from "../../core/relation.js";
import { inParts, itemsIn, type Listed, listed, type Opened, type Parted } from "../../core/state/document.js";
import type { Census, Contents } from "../../core/state/expiry.js";
import { pageOf } from "../../core/state/pages.js";
import { type Coding, codingKey, type Grain, type Instant, sameCoding } from "../../core/time.js";
import type { Workspace } from "../workspace.js";
import type { StateStore } from "./store.js";

type Pairs<Value> = Listed<readonly [Instant, Value]>;

export interface CensusJson extends Pick<Census, "coding" | "recut"> {
  readonly basis?: string | undefined;
  readonly present: Pairs<Fingerprint>;
  readonly expired: Pairs<number>;
  readonly revised: Pairs<number>;
}

/** By the table, so that it outlasts the source's name and zone. Two projects may each have files under one such name. */
export const censusKey = (ws: Pick<Workspace, "project">, { table, clock, files }: Source): string =>
  ["expiry", tableKey(table), clock?.column, clock?.grain, files && ws.project.declaredName].join(":").toLowerCase();

export function encodeCensus(
  { basis, present, expired, revised, coding, recut }: Census,
  grain: Grain,
): Parted<CensusJson> {
  const series = [present, expired, revised].map((map: ReadonlyMap<Instant, unknown>) =>
    inParts(
      [...map].sort(([a], [b]) => a - b),
      ([start], [previous]) => pageOf(start, grain) !== pageOf(previous, grain),
    ),
  );
  const [has = [], lacks = [], changed = []] = series.map(listed);
  return { head: { basis, present: has, expired: lacks, revised: changed, coding, recut }, series };
}

export function decodeCensus(opened: Opened<CensusJson>): Census {
  const { basis, present, expired, revised, coding, recut } = opened.head;
  const mapOf = <Value>(pairs: Pairs<Value>): Map<Instant, Value> => new Map(itemsIn(opened, pairs));
  return { basis, coding, recut, present: mapOf(present), expired: mapOf(expired), revised: mapOf(revised) };
}

/** Sources that cut one table in different ways each have a census. The first keeps the usual key. */
export async function censusKeyFor(
  ws: Workspace,
  store: StateStore,
  source: Source,
  coding: Coding | undefined,
): Promise<string> {
  const usual = censusKey(ws, source);
  const sharing = ws.project.nodes.filter((node) => node.kind === "source" && censusKey(ws, node) === usual);
  if (sharing.every(({ clock }) => codingKey(clock).length === 0)) return usual;
  const own = [usual, "cut", ...codingKey(coding)].join(":");
  const codings = await Promise.all(sharing.map(async ({ name }) => partitionCoding(await ws.compiler.scanOf(name))));
  const stored = await store.open<CensusJson>(usual);
  const holder = stored ? stored.head.coding : codings[0];
  const isTaken = !sameCoding(holder, coding) && codings.some((each) => sameCoding(each, holder));
  return isTaken || (await store.record(own)) ? own : usual;
}

/** What the source holds in the partitions of an earlier census. Undefined if it is still cut in that way. */
export async function contentsCutBy(
  ws: Workspace,
  scan: Scan,
  before: Census,
  now: Contents,
): Promise<Contents | undefined> {
  const [{ column, grain }, coding] = [known(scan.clock, "clock"), partitionCoding(scan)];
  if (sameCoding(before.coding, coding)) return undefined;
  const clock = { column, grain, ...before.coding };
  // A column that changed its type, and not its zone, holds the same times in another form.
  const { type } = columnNamed(scan, column);
  if (!fitsClock(type, clock) || !sameCoding(codingFor(type, clock), clock))
    return sameCoding({ zone: clock.zone }, { zone: coding?.zone }) ? undefined : before;
  const { partitions } = await (await ws.backend()).fingerprint(selectAll(scan), { clock });
  return { ...now, present: partitions };
}
