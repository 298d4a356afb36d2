/** The partitions of a unit whose source rows have expired. They stay as they are, whatever else changes. */

import { failure } from "../../core/diagnostic.js";
import { scan, selectAll } from "../../core/ir/build.js";
import { type Cause, type Inputs, Judge } from "../../core/plan/staleness.js";
import { edgesOf, type Unit } from "../../core/plan/unit.js";
import type { Write } from "../../core/plan/write.js";
import { isHistory, type Shortfall } from "../../core/state/expiry.js";
import { foreign, keptPartitions, type TableState } from "../../core/state/table.js";
import { type Instant, partitionAt, windowJson, windowsOf } from "../../core/time.js";
import { windowsText } from "../../core/windows-text.js";
import { expiredText, losesHistory } from "../safety/history.js";
import { amended, type Found } from "../state/ledger.js";
import type { Outcome } from "../workspace.js";
import type { Session } from "./session.js";

export interface Reading {
  readonly inputs: Inputs;
  readonly shortfall: Shortfall;
  /** Whether the user lets this partition lose its history. */
  discards(start: Instant): boolean;
}

/** Marks the partitions that are history, and no others. */
export function withKept(unit: Unit, found: Found, { inputs, shortfall, discards }: Reading): Found {
  const mayKeep =
    [...shortfall.floors.values()].some(Number.isFinite) || shortfall.expired.size + shortfall.revised.size > 0;
  if (!mayKeep && keptPartitions(found).length === 0) return found;
  const judge = new Judge(unit, inputs);
  return amended(found, (recipe, start) => {
    if (start === undefined) return recipe;
    const now = judge.recipe(start).inputs;
    const kept =
      (!discards(start) && isHistory(partitionAt(start, unit.clock.grain), recipe, now, shortfall)) || undefined;
    // A change in a source that an input filters out is no change that the partition has missed.
    const isCurrent = [...shortfall.floors.keys()].every((input) => recipe.inputs[input] === now[input]);
    const revised = isCurrent ? shortfall.revised.get(start) : recipe.revised;
    return kept === recipe.kept && revised === recipe.revised ? recipe : { ...recipe, kept, revised };
  });
}

/** A kept partition that misses a change is wrong as it stands, and would be wrong if it were computed again. */
export function refuseMissedChanges(unit: Unit, { partitions }: TableState, { revised }: Shortfall): void {
  const missing = [...partitions].flatMap(([start, recipe]) =>
    recipe.kept && (revised.get(start) ?? 0) > (recipe.revised ?? 0) ? start : [],
  );
  const windows = windowsOf(missing, unit.clock.grain);
  const [first] = windows;
  if (!first) return;
  const [start, end] = windowJson(first);
  throw failure({
    code: "loses-history",
    span: unit.span,
    message: `Rows have changed within the reach of ${unit.name} ${windowsText(windows)}, which was also made from rows that have expired. It can be neither kept nor computed again.`,
    help: `Put the expired rows back, or compute it from what is left with --discard-history ${unit.name} --start ${start} --end ${end}. A model that reads a daily one, in place of the source, does not meet this.`,
  });
}

/** An input with no expiry of its own may be corrected in a partition that another input's expiry keeps. */
export function warnOfUnfollowed(
  { ws }: Session,
  unit: Unit,
  stored: TableState,
  { inputs, shortfall }: Reading,
): void {
  const [kept, judge] = [keptPartitions(stored), new Judge(unit, inputs)];
  for (const [input, floor] of kept.length > 0 && shortfall.floors.size > 1 ? shortfall.floors : []) {
    const hasChanged = (start: Instant): boolean => {
      const built = stored.partitions.get(start);
      return built?.code === unit.code && built.inputs[input] !== judge.recipe(start).inputs[input];
    };
    const behind = Number.isFinite(floor) ? [] : kept.filter(hasChanged);
    if (behind.length === 0) continue;
    ws.warn({
      code: "history-kept",
      span: unit.span,
      model: unit.name,
      message: `${input} has changed, but ${unit.name} keeps ${expiredText(behind, unit.clock)}.`,
      help: `To compute them from what is left, pass --discard-history ${unit.name} with that window.`,
    });
  }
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
export function warnOfKept({ ws }: Session, unit: Unit, kept: readonly Instant[], { partitions }: Outcome): void {
  const lookups = edgesOf(unit).flatMap(({ input, reaches }) => (reaches.length === 0 ? input : []));
  const concernsAll = (cause: Cause): boolean =>
    cause.kind === "input" ? lookups.includes(cause.input) : ["code", "basis", "asked"].includes(cause.kind);
  const isRedone = partitions?.verdicts.some(({ due, causes }) => due && causes.some(concernsAll));
  if (kept.length === 0 || !isRedone) return;
  ws.warn({
    code: "history-kept",
    span: unit.span,
    model: unit.name,
    message: `${unit.name} keeps ${expiredText(kept, unit.clock)}. Those partitions are not computed again.`,
    help: `To have only what the source still gives, pass --discard-history ${unit.name}.`,
  });
}
