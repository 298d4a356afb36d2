/** The partitions of a unit whose source rows have expired. They stay as they are, whatever else changes. */
import { failure } from "../../core/diagnostic.js";
import { scan, selectAll } from "../../core/ir/build.js";
import { isHistory, type Shortfall } from "../../core/plan/expiry.js";
import { type Inputs, Judge } from "../../core/plan/staleness.js";
import { foreign, keptPartitions, type TableState } from "../../core/plan/state.js";
import type { Unit } from "../../core/plan/unit.js";
import { type Instant, partitionAt, windowsOf } from "../../core/time.js";
import type { Write } from "../../core/write.js";
import type { Outcome } from "../contracts.js";
import { expiredText, losesHistory } from "../safety/history.js";
import { amended, type Found } from "../state/ledger.js";
import type { Session } from "./session.js";

/** Marks the partitions that are history, and no others. */
export function withKept({ allowed }: Session, unit: Unit, found: Found, inputs: Inputs, shortfall: Shortfall): Found {
  const mayKeep = [...shortfall.floors.values()].some(Number.isFinite) || shortfall.expired.size > 0;
  if (!mayKeep && keptPartitions(found).length === 0) return found;
  const judge = new Judge(unit, inputs);
  return amended(found, (recipe, start) => {
    if (start === undefined) return recipe;
    const fed = [unit.name, ...Object.keys(judge.recipe(start).inputs)];
    const kept = !allowed.discards(unit) && isHistory(partitionAt(start, unit.clock.grain), recipe, fed, shortfall);
    return kept === Boolean(recipe.kept) ? recipe : { ...recipe, kept: kept || undefined };
  });
}

/** Those that have rows to lose. */
export const keptRows = (state: TableState): Instant[] =>
  keptPartitions(state).filter((start) => state.content.partitions.has(start));

/** Those that other SQL made. */
export const keptFromBefore = ({ code }: Unit, state: TableState): Instant[] =>
  keptRows(state).filter((start) => ![code, foreign.code].includes(state.partitions.get(start)?.code ?? code));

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
  const isRedone = partitions?.verdicts.some(
    ({ due, causes }) => due && causes.some(({ kind }) => ["code", "basis", "asked"].includes(kind)),
  );
  if (kept.length === 0 || !isRedone) return;
  ws.warn({
    code: "history-kept",
    span: unit.span,
    model: unit.name,
    message: `${unit.name} keeps ${expiredText(kept, unit.clock)}. Those partitions are not computed again.`,
    help: `To have only what the source still gives, pass --discard-history ${unit.name}.`,
  });
}
