/** What an expression says of the readings of its operand, or of its own. */

import { HOUR_MICROS } from "../interval.js";
import type { Expr } from "../ir/nodes.js";
import { isInteger } from "../types.js";
import type { Scope } from "./conditions.js";
import { textConstant } from "./constants.js";
import { allGrains, type Band, between, both, exactly, inSame, startsOf } from "./distance.js";
import {
  all,
  always,
  clauseAt,
  type Formula,
  gap,
  isTime,
  notNull,
  nullTogether,
  proved,
  readingOf,
  type Variable,
  when,
} from "./formula.js";
import { integerEncodings, integerIn, integerMove } from "./integers.js";

/** The zone and the time of `time AT TIME ZONE 'zone'`. */
function conversionOf(expr: Expr): { readonly zone: string; readonly time: Expr } | undefined {
  const [name, time] = expr.kind === "call" && expr.name === "timezone" && !expr.argNames ? expr.args : [];
  const zone = textConstant(name)?.toLowerCase();
  return zone && time ? { zone, time } : undefined;
}

/** Where a clock skips it, a local time is read as that much later. Samoa once skipped a whole day. */
const afterGap = between(0, 24 * HOUR_MICROS);

/** The day of an instant was not skipped, so its midnight is read as a time of that same day. */
function isOwnMidnight(local: Expr, zone: string): boolean {
  const bare = local.kind === "cast" && local.type.kind === "TIMESTAMP" ? local.operand : local;
  const isDay =
    bare.kind === "call" && bare.name === "date_trunc" && textConstant(bare.args[0])?.toLowerCase() === "day";
  const time = isDay ? bare.args[1] : bare.kind === "cast" && bare.type.kind === "DATE" ? bare.operand : undefined;
  return time?.type.kind === "TIMESTAMP" && conversionOf(time)?.zone === zone;
}

function zoneFacts(scope: Scope, expr: Expr, result: Variable, readings: ReadonlySet<string>): Formula {
  const { zone, time } = conversionOf(expr) ?? {};
  if (!zone || !time || !readings.has(zone)) return always;
  const { variable } = scope.of(time);
  const isThere = nullTogether(result, variable);
  if (time.type.kind === "TIMESTAMPTZ") return all(isThere, gap(result, readingOf(variable, zone), exactly, allGrains));
  const band: Band = isOwnMidnight(time, zone) ? { ...afterGap, up: both(afterGap.up, inSame("day").up) } : afterGap;
  const clause = clauseAt(expr.span, "reads a local time, which a clock change may skip");
  return time.type.kind === "TIMESTAMP"
    ? all(isThere, gap(readingOf(result, zone), variable, proved(band, clause)))
    : always;
}

/** The time is there only if the integer is, and is then its reading. */
function decodingFacts(scope: Scope, time: Expr, result: Variable, readings: ReadonlySet<string>): Formula | undefined {
  const { value, encoding } = integerIn(time) ?? {};
  if (!value || !encoding || !readings.has(encoding)) return undefined;
  const { variable, facts } = scope.of(value);
  const reading = readingOf(variable, encoding);
  // Under grouping sets, a part of it may be a key that is NULL although the integer is not.
  const isTotal = time.kind === "call" && time.name !== "try_strptime" && !scope.place.regrouped;
  return all(
    facts,
    isTime(reading, encoding === "yyyymmdd" ? startsOf("day") : 0),
    gap(result, reading, exactly, allGrains),
    isTotal ? nullTogether(result, variable) : when([result], notNull(variable)),
  );
}

function encodingFacts(scope: Scope, expr: Expr, result: Variable, readings: ReadonlySet<string>): Formula {
  const facts = integerEncodings.map((encoding) => {
    const move = readings.has(encoding) ? integerMove(expr, encoding) : undefined;
    if (!move) return always;
    const [time, reading] = [scope.of(move.operand), readingOf(result, encoding)];
    const band = move.says ? proved(move.band, clauseAt(expr.span, move.says)) : move.band;
    return all(
      time.facts,
      isTime(reading, move.starts),
      gap(reading, time.variable, band, move.keeps),
      when([result], notNull(time.variable)),
    );
  });
  return all(...facts);
}

/** `readings` are those that some clock of the proof has. Facts about others would lead nowhere. */
export const readingFacts = (scope: Scope, expr: Expr, result: Variable, readings: ReadonlySet<string>): Formula =>
  decodingFacts(scope, expr, result, readings) ??
  (isInteger(expr.type) ? encodingFacts : zoneFacts)(scope, expr, result, readings);
