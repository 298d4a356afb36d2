/** The partitions of a unit whose source rows have expired. They stay as they are, whatever else changes. */

import { failure } from "../../diagnostic.js";
import { scan, selectAll } from "../../ir/build.js";
import type { Plan } from "../../plan/plan.js";
import { edgesOf, type Unit } from "../../plan/unit.js";
import type { Write } from "../../plan/write.js";
import { isHistory, mayExpire, type Shortfall } from "../../state/expiry.js";
import { foreign } from "../../state/provenance.js";
import type { Found } from "../../state/table.js";
import { amended, keptPartitions, type TableState } from "../../state/table.js";
import { type Instant, partitionAt, windowJson, windowsOf } from "../../time.js";
import { windowsText } from "../../windows-text.js";
import { expiredText, losesHistory } from "../history.js";
import type { Work } from "../maintainer.js";
import { type Cause, type Inputs, InReach } from "../staleness.js";

export interface Reading {
  readonly inputs: Inputs;
  readonly shortfall: Shortfall;
  /** Whether the user lets this partition lose its history. */
  discards(start: Instant): boolean;
}

/** Marks the partitions that are history, and no others. */
export function withKept(unit: Unit, found: Found, { inputs, shortfall, discards }: Reading): Found {
  if (!mayExpire(shortfall) && keptPartitions(found).length === 0) return found;
  const inReach = new InReach(unit, inputs);
  return amended(found, (provenance, start) => {
    if (start === undefined) return provenance;
    const now = inReach.provenance(start).inputs;
    const kept =
      (!discards(start) && isHistory(partitionAt(start, unit.clock.grain), provenance, now, shortfall)) || undefined;
    // A change in a source that an input filters out is no change that the partition has missed.
    const isCurrent = [...shortfall.floors.keys()].every((input) => provenance.inputs[input] === now[input]);
    const revised = isCurrent ? shortfall.revised.get(start) : provenance.revised;
    return kept === provenance.kept && revised === provenance.revised ? provenance : { ...provenance, kept, revised };
  });
}

/** A kept partition that misses a change is wrong as it stands, and would be wrong if it were computed again. */
export function refuseMissedChanges(unit: Unit, stored: TableState, { revised }: Shortfall): void {
  const missing = keptPartitions(stored).filter(
    (start) => (revised.get(start) ?? 0) > (stored.partitions.get(start)?.revised ?? 0),
  );
  const windows = windowsOf(missing, unit.clock.grain);
  const [first] = windows;
  if (!first) return;
  const [start, end] = windowJson(first);
  throw failure({
    code: "loses-history",
    span: unit.span,
    message: `Rows have changed within the reach of ${unit.name} ${windowsText(windows)}, which was also made from rows that have expired. It can be neither kept nor computed again.`,
    help: `Put the expired rows back, undo a change of the source's time_zone, or compute it from what is left with --discard-history ${unit.name} --start ${start} --end ${end}. A model that reads a daily one, in place of the source, does not meet this.`,
  });
}

const keptWarning = ({ name, span }: Unit, message: string, help: string): Plan => [
  { kind: "warn", warning: { code: "history-kept", span, model: name, message, help } },
];

/** An input with no expiry of its own may be corrected in a partition that another input's expiry keeps. */
export function warningsOfUnfollowed(
  unit: Unit,
  stored: TableState,
  { inputs, shortfall }: Omit<Reading, "discards">,
): Plan {
  const [kept, inReach] = [keptPartitions(stored), new InReach(unit, inputs)];
  return [...(shortfall.floors.size > 1 ? shortfall.floors : [])].flatMap(([input, floor]) => {
    const hasChanged = (start: Instant): boolean => {
      const built = stored.partitions.get(start);
      return built?.code === unit.code && built.inputs[input] !== inReach.provenance(start).inputs[input];
    };
    const behind = Number.isFinite(floor) ? [] : kept.filter(hasChanged);
    if (behind.length === 0) return [];
    const message = `${input} has changed, but ${unit.name} keeps ${expiredText(behind, unit.clock)}.`;
    return keptWarning(
      unit,
      message,
      `To compute them from what is left, pass --discard-history ${unit.name} with that window.`,
    );
  });
}

/** Those that have rows to lose. */
export const keptRows = (state: TableState): Instant[] =>
  keptPartitions(state).filter((start) => state.content.partitions.has(start));

/** Partials with other keys or aggregates cannot be combined with new ones. */
export const keepsOtherFold = ({ code }: Unit, state: TableState, fold: string): boolean =>
  keptRows(state).some((start) => {
    const built = state.partitions.get(start) ?? foreign;
    return built.fold === undefined ? ![code, foreign.code].includes(built.code) : built.fold !== fold;
  });

export function refuseRebuild(unit: Unit, kept: readonly Instant[], obstacles: readonly string[]): never {
  const what = `${unit.name} must be rebuilt, because ${obstacles.join(", and ")}. It holds ${expiredText(kept, unit.clock)}`;
  throw failure(losesHistory(unit, what, "Undo the edit and give the new SQL another name"));
}

/** Removes the stored rows that have no time, where a rebuild cannot. */
export function withoutStrays({ table, clock }: Unit, { columns, content }: TableState): Write {
  const within = windowsOf(content.partitions.keys(), clock.grain);
  return { kind: "replace-table", table, query: selectAll(scan(table, columns, { clock, within })), layout: { clock } };
}

/** When all else is computed again, the user must hear what was not. */
export function warningsOfKept(unit: Unit, kept: readonly Instant[], { partitions }: Work): Plan {
  const lookups = edgesOf(unit).flatMap(({ input, reaches }) => (reaches.length === 0 ? input : []));
  const concernsAll = (cause: Cause): boolean =>
    cause.kind === "input" ? lookups.includes(cause.input) : ["code", "basis", "asked"].includes(cause.kind);
  const isRedone = partitions?.statuses.some(({ due, causes }) => due && causes.some(concernsAll));
  if (kept.length === 0 || !isRedone) return [];
  const message = `${unit.name} keeps ${expiredText(kept, unit.clock)}. Those partitions are not computed again.`;
  return keptWarning(unit, message, `To have only what the source still gives, pass --discard-history ${unit.name}.`);
}
