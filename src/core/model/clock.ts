import type { DiagnosticCode } from "../codes.js";
import { failure, type IngotError } from "../diagnostic.js";
import { codingFor } from "../ir/clock.js";
import type { Query } from "../ir/nodes.js";
import { scansOf } from "../ir/walk.js";
import { didYouMean } from "../suggest.js";
import { type Clock, type Coding, codingOf, type Encoding } from "../time.js";
import { canHoldTime, type Field, findNamed, isInteger, isTemporal, type SqlType, typeText } from "../types.js";
import type { Model, ProjectNode } from "./project.js";

/** Whether a column of this type can be read so. Text may spell an instant or a local day, so it takes no zone. */
export function fitsClock(type: SqlType, { zone, encoding }: Coding = {}): boolean {
  if (isInteger(type)) return encoding !== undefined && encoding !== "local_time";
  return zone ? isTemporal(type) : canHoldTime(type);
}

const isOfEncoding = ({ type }: Field, encoding: Encoding): boolean =>
  encoding === "local_time" ? isTemporal(type) && type.kind !== "TIMESTAMPTZ" : isInteger(type);

/** What is wrong with a column's type, and what to do. */
function misfit(type: SqlType, { zone, encoding }: Coding): readonly [string, string] {
  if (encoding === "local_time") return ["not the TIMESTAMP that local_time needs", "Remove encoding."];
  if (encoding && !isInteger(type))
    return [`not the integer that ${encoding} needs`, "Cast it to BIGINT, or remove encoding."];
  if (isInteger(type))
    return [
      "not a date, a timestamp or text",
      "Say how it holds a time, with encoding: epoch_seconds, epoch_milliseconds or yyyymmdd.",
    ];
  if (zone && type.kind === "VARCHAR")
    return [
      "could be a local time or not",
      "Cast it to TIMESTAMPTZ or DATE, or declare it as one, or remove time_zone.",
    ];
  return ["not a date, a timestamp or text", "Cast it to DATE or TIMESTAMP."];
}

/** A node's clock in the spelling of its columns, once they are seen to exist and to hold times. */
export function checkedClock(node: ProjectNode, columns: readonly Field[], query?: Query): Clock | undefined {
  const { kind, name, clock } = node;
  if (!clock) return undefined;
  const refusal = (code: DiagnosticCode, message: string, help: string): IngotError =>
    failure({ code, span: clock.span, message: `The timeseries of ${name} names ${message}.`, help });
  const misfitting = ({ name: column, type }: Field): IngotError => {
    const [fault, help] = misfit(type, clock);
    return refusal("clock-type", `${column}, which is ${typeText(type)} and ${fault}`, help);
  };
  const timeColumn = (wanted: string): Field => {
    const column = findNamed(columns, wanted);
    if (!column) {
      const known = columns.map((each) => each.name);
      const help = `${didYouMean(wanted, known)}Its columns are ${known.join(", ")}.`;
      throw refusal("clock-column", `${wanted}, but it has no such column`, help);
    }
    if (fitsClock(column.type, clock)) return column;
    throw misfitting(column);
  };
  // As its event time, a smelt model may name a column of its input. That says nothing of its own rows.
  const isOfInput = (wanted: string): boolean =>
    kind === "model" &&
    !findNamed(columns, wanted) &&
    (!query || scansOf(query).some((scan) => findNamed(scan.columns, wanted)));
  const column = timeColumn(clock.column);
  const eventTime =
    clock.eventTime === undefined || isOfInput(clock.eventTime) ? undefined : timeColumn(clock.eventTime);
  const [{ zone, encoding }, times] = [clock, eventTime ? [column, eventTime] : [column]];
  if (encoding && !times.some((each) => isOfEncoding(each, encoding))) throw misfitting(column);
  // A zone that moves no column is left out, so that naming it rebuilds nothing.
  const isZoneUsed = times.some(({ type }) => codingFor(type, clock).zone);
  const coding = codingOf(
    isZoneUsed ? { zone, encoding } : { encoding: encoding === "local_time" ? undefined : encoding },
  );
  return { column: column.name, grain: clock.grain, eventTime: eventTime?.name, ...coding };
}

/** Of a compiled model, which knows from its SQL whether its times are local already. */
export const clockOf = ({
  model,
  columns,
}: {
  readonly model: Model;
  readonly columns: readonly Field[];
}): Clock | undefined => checkedClock(model, columns);
