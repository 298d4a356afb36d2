/** What a partition needs of the rows that reach a WHERE, so that a filter written by hand can be judged. */
import { ref } from "../ir/build.js";
import type { Column, Select } from "../ir/nodes.js";
import type { Clock, Grain } from "../time.js";
import type { Reach, Subject } from "./analysis.js";
import { isClosed, startsOf } from "./distance.js";
import { proved } from "./formula.js";
import { prove, settingOf } from "./proof.js";
import { boxOf } from "./summary.js";
import { reachOf } from "./windows.js";

/** Where a time column's needed values lie, once for each use of the query. Undefined where nothing bounds them. */
export type NeededValues = (select: Select, column: Column, grain: Grain) => (Reach | undefined)[];

export function neededValues(subject: Subject, clock: Clock): NeededValues {
  const { rows, demands } = prove(settingOf(subject), clock);
  return (select, column, grain) => {
    const { variable } = rows.stagesOf(select).input.of(ref(column));
    return demands.filters
      .filter((filter) => filter.select === select)
      .flatMap((filter) => boxOf(filter.rows, [variable], startsOf(clock.grain)) ?? [])
      .map((band) => (isClosed(band) ? reachOf(proved(band), clock.grain, grain) : undefined));
  };
}
