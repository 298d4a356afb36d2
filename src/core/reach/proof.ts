/** Finds the bounds of every scan, and the fewest premises that give them. */

import { lineageOf } from "../algebra/lineage.js";
import { outputsOf } from "../ir/build.js";
import type { Scan } from "../ir/nodes.js";
import { scansOf } from "../ir/walk.js";
import { memoized } from "../memo.js";
import { type Clock, codingKey } from "../time.js";
import { findNamed, sameName } from "../types.js";
import type { Subject } from "./analysis.js";
import { type Demands, demandsOf, type Read } from "./demand.js";
import { between, isClosed, isInside, startsOf, tighten } from "./distance.js";
import { all, always, isTime, notNull, type Proof, proved } from "./formula.js";
import { integerEncodings, markEncodings } from "./integers.js";
import { type Premise, premisesOf, type Setting, variablesNamed } from "./premises.js";
import { rangesIn } from "./ranges.js";
import { codingFacts, knownByTime } from "./readings.js";
import { restate } from "./restate.js";
import { Rows } from "./rows.js";
import { sitesIn } from "./sites.js";
import { hullOfProofs, type Knowledge, unknown } from "./solve.js";
import { instantiate } from "./summary.js";
import { areApart } from "./windows.js";

export function settingOf(written: Subject): Setting {
  const clockOf = (scan: Scan): Clock | undefined => {
    const clock = scan.input === written.name ? (scan.clock ?? written.clock) : scan.clock;
    return clock && findNamed(scan.columns, clock.column) && clock;
  };
  const named = [written.clock, ...scansOf(written.query).map(clockOf)].flatMap((clock) => codingKey(clock));
  // SQL may turn one kind of integer into another.
  const hasIntegers = integerEncodings.some((each) => named.includes(each));
  const restated = restate(written.query);
  const subject = { ...written, query: hasIntegers ? markEncodings(restated, clockOf) : restated };
  const lineage = lineageOf(subject.query);
  return {
    subject,
    readings: new Set([...named, ...(hasIntegers ? integerEncodings : [])]),
    lineage,
    sitesOf: sitesIn(lineage),
    ranges: rangesIn(lineage),
    scans: lineage.nodes.froms.filter((from) => from.kind === "scan"),
    clockOf,
    exportsOf: memoized((input) => (input === subject.name ? undefined : subject.exportsOf(input))),
  };
}

/** `isNarrowed` tells the scans whose clock a run finds never to be NULL. */
export function rowsUnder(setting: Setting, premises: readonly Premise[], isNarrowed: (scan: Scan) => boolean): Rows {
  return new Rows(setting.lineage, setting.ranges, setting.readings, (scan, terms) => {
    const exported = setting.exportsOf(scan.input);
    const clock = setting.clockOf(scan);
    const column = clock && findNamed(scan.columns, clock.column);
    const value = column && terms.place.variables.named(column);
    return all(
      exported ? instantiate(exported.summary, variablesNamed(scan, exported.names, terms)) : always,
      !column || value === undefined
        ? always
        : all(codingFacts(value, column.type, clock), isNarrowed(scan) ? notNull(value) : always),
      ...scan.columns.map((column) =>
        column.type.kind === "DATE" ? isTime(terms.place.variables.named(column), startsOf("day")) : always,
      ),
      ...premises.map((premise) => premise.factsAt?.(scan, terms) ?? always),
    );
  });
}

/** The model may not read its own table whole. */
export const isReadWhole = ({ subject, clockOf }: Setting, scan: Scan): boolean =>
  !clockOf(scan) ||
  (scan.input !== subject.name && subject.assumptions.fullScan.some((name) => sameName(name, scan.input)));

export interface Attempt {
  readonly premises: readonly Premise[];
  readonly rows: Rows;
  readonly demands: Demands;
  /** For each scan that is not read whole: the bands that are read, which are none if no row of it matters. */
  readonly bands: ReadonlyMap<Scan, readonly Proof[]>;
  readonly unbounded: readonly Read[];
}

export function ownPartition({ grain }: Clock): Proof {
  const { up, down } = between(0, 0);
  return proved({ up: tighten(up, 0, 0, startsOf(grain)), down: tighten(down, startsOf(grain)) });
}

function addBand(bands: readonly Proof[], band: Proof, clock: Clock): Proof[] {
  const near = bands.find((other) => !areApart(other, band, clock.grain));
  return near
    ? addBand(
        bands.filter((other) => other !== near),
        hullOfProofs(near, band),
        clock,
      )
    : [...bands, band];
}

function attempt(setting: Setting, clock: Clock, premises: readonly Premise[]): Attempt {
  const { query } = setting.subject;
  const rows = rowsUnder(setting, premises, (scan) => !isReadWhole(setting, scan));
  const own: Knowledge = { ...ownPartition(clock), isNull: false, starts: 0 };
  const wanted = outputsOf(query).map(({ name, type }) => {
    const premise = premises.find(({ output }) => output !== undefined && sameName(output, name));
    if (!premise) return sameName(name, clock.column) ? knownByTime(own, type, clock) : unknown;
    const assumed = proved(own, { span: premise.span, says: premise.says, assumed: premise.kind });
    return knownByTime({ ...own, ...assumed }, type, clock);
  });
  const demands = demandsOf(query, wanted, {
    rows,
    origin: startsOf(clock.grain),
    clockOf: (scan) => (isReadWhole(setting, scan) ? undefined : setting.clockOf(scan)),
    isWaived: ({ kind, node }) => premises.some(({ waives }) => waives?.kind === kind && waives.node === node),
  });
  const bands = new Map<Scan, readonly Proof[]>();
  const unbounded: Read[] = [];
  for (const read of demands.reads) {
    const band = read.clock && !isClosed(read.clock) && read.local ? own : read.clock;
    if (band && !isClosed(band)) unbounded.push(read);
    const known = bands.get(read.scan) ?? [];
    bands.set(read.scan, band ? addBand(known, proved(band), clock) : known);
  }
  return { premises, rows, demands, bands, unbounded };
}

/** `a` bounds every scan that `b` does, and as tightly if `tightly`. */
function isAsGood(a: Attempt, b: Attempt, tightly: boolean): boolean {
  return [...a.bands].every(([scan, bands]) => {
    const others = b.bands.get(scan) ?? [];
    if (!others.every(isClosed)) return true;
    return bands.every((band) => (tightly ? others.some((other) => isInside(band, other)) : isClosed(band)));
  });
}

/** `fullest` is the attempt before any premise was dropped. */
export function prove(
  setting: Setting,
  clock: Clock,
  premises = premisesOf(setting),
): Attempt & { readonly fullest: Attempt } {
  const declared = premises.filter((premise) => !premise.lastResort);
  let best = attempt(setting, clock, declared);
  if (best.unbounded.length > 0 && declared.length < premises.length) best = attempt(setting, clock, premises);
  const fullest = best;
  const tryWithout = (dropped: readonly Premise[]): boolean => {
    const rest = best.premises.filter(
      (each) => !dropped.includes(each) && !(each.extends && dropped.includes(each.extends)),
    );
    if (rest.length === best.premises.length) return true;
    const without = attempt(setting, clock, rest);
    const isNeeded = !isAsGood(without, best, !dropped.some((premise) => premise.lastResort));
    if (!isNeeded) best = without;
    return !isNeeded;
  };
  for (const premise of best.premises) if (premise.lastResort) tryWithout([premise]);
  if (declared.length === 1 || !tryWithout(declared)) for (const premise of declared) tryWithout([premise]);
  return { ...best, fullest };
}
