import { failure } from "../diagnostic.js";
import type { Query } from "../ir/nodes.js";
import { scansOf } from "../ir/walk.js";
import { didYouMean } from "../suggest.js";
import type { Clock } from "../time.js";
import { canHoldTime, type Field, findNamed, typeText } from "../types.js";
import type { ProjectNode } from "./project.js";

/** A node's clock in the spelling of its columns, once they are seen to exist and to hold times. */
export function checkedClock(node: ProjectNode, columns: readonly Field[], query?: Query): Clock | undefined {
  const { kind, name, clock } = node;
  if (!clock) return undefined;
  const timeColumn = (wanted: string): string => {
    const column = findNamed(columns, wanted);
    if (column && canHoldTime(column.type)) return column.name;
    const known = columns.map((each) => each.name);
    throw failure({
      code: column ? "clock-type" : "clock-column",
      span: clock.span,
      message: column
        ? `The timeseries of ${name} names ${wanted}, which is ${typeText(column.type)} and not a date, a timestamp or text.`
        : `The timeseries of ${name} names ${wanted}, but it has no such column.`,
      help: column
        ? "Cast it to DATE or TIMESTAMP."
        : `${didYouMean(wanted, known)}Its columns are ${known.join(", ")}.`,
    });
  };
  // As its event time, a smelt model may name a column of its input. That says nothing of its own rows.
  const isOfInput = (wanted: string): boolean =>
    kind === "model" &&
    !findNamed(columns, wanted) &&
    (!query || scansOf(query).some((scan) => findNamed(scan.columns, wanted)));
  const eventTime = clock.eventTime === undefined || isOfInput(clock.eventTime) ? undefined : clock.eventTime;
  return {
    column: timeColumn(clock.column),
    grain: clock.grain,
    eventTime: eventTime === undefined ? undefined : timeColumn(eventTime),
  };
}
