/** Everything that a proof about this model could take on trust. Which of it a proof needs is found by trying. */

import type { Lineage } from "../algebra/lineage.js";
import type { Span } from "../diagnostic.js";
import { DAY_MICROS, formatInterval } from "../interval.js";
import { columnNamed, ref, selectAll } from "../ir/build.js";
import { timeUnder } from "../ir/clock.js";
import type { Expr, Query, Scan } from "../ir/nodes.js";
import type { Waiver } from "../model/project.js";
import type { Clock, Grain } from "../time.js";
import { canHoldTime, findNamed, isTemporal, sameName } from "../types.js";
import type { Assumption, Exports, Subject } from "./analysis.js";
import { breaksLink, inOtherPartitions, type Keyed, type KeyedRows, keysAndTimes, scatteredKeys } from "./breaches.js";
import type { Clause } from "./clause.js";
import type { ColumnRanges } from "./constants.js";
import type { Waivable } from "./demand.js";
import { between, inSame } from "./distance.js";
import { all, always, type Formula, gap, notNull, proved, type Variable, when } from "./formula.js";
import { sightOf } from "./frames.js";
import type { Site } from "./sites.js";
import { linkFacts } from "./summary.js";
import type { Terms } from "./terms.js";
import { nameOf } from "./wording.js";

export interface Premise extends Pick<Assumption, "kind" | "says" | "span"> {
  /** It is used only where there is no bound without it. The others are also used to tighten one. */
  readonly lastResort: boolean;
  /** It is about keys, whose variables mean nothing outside this model. */
  readonly private?: boolean;
  /** It adds to this premise, and is shown and checked in its place. */
  readonly extends?: Premise;
  readonly waives?: Waivable;
  /** This output column lies in its row's partition. */
  readonly output?: string;
  factsAt?(scan: Scan, terms: Terms): Formula;
  /** Over all history. */
  breaches?(): Query;
  /** For one about keys, which a row can break together with any other: what a run checks it on. */
  keyed?(): KeyedRows | undefined;
}

export interface Setting {
  readonly subject: Subject;
  readonly lineage: Lineage;
  readonly ranges: ColumnRanges;
  readonly readings: ReadonlySet<string>;
  sitesOf(expr: Expr): readonly Site[];
  readonly scans: readonly Scan[];
  clockOf(scan: Scan): Clock | undefined;
  exportsOf(input: string): Exports | undefined;
}

const assumed = (kind: Assumption["kind"], span: Span, says: string): Clause => ({ span, says, assumed: kind });

function columnOf(scan: Scan, name: string | undefined): Expr | undefined {
  const column = name === undefined ? undefined : findNamed(scan.columns, name);
  return column && ref(column, scan.span);
}

const ownTime = (scan: Scan, clock: Clock): Expr => timeUnder(columnNamed(scan, clock.column), clock);

/** The same expression in another scan of that input, where that can be told. */
const transplant = (site: Site, scan: Scan): Expr | undefined =>
  scan === site.scan
    ? site.expr
    : scan.input === site.scan.input && site.expr.kind === "column"
      ? columnOf(scan, site.expr.column.name)
      : undefined;

export function inOwnPartition(kind: "event-time" | "frame-order", site: Site, clock: Clock, span: Span): Premise {
  const says = `${nameOf(site.expr)} of ${site.scan.input} lies in the ${clock.grain} of its ${clock.column}`;
  const band = proved(inSame(clock.grain), assumed(kind, span, says));
  return {
    kind,
    says,
    span,
    lastResort: kind === "frame-order",
    factsAt(scan, terms) {
      const expr = transplant(site, scan);
      if (!expr) return always;
      const [time, own] = [terms.of(timeUnder(expr, clock)), terms.of(ownTime(scan, clock))];
      return all(time.facts, notNull(time.variable), notNull(own.variable), gap(time.variable, own.variable, band));
    },
    breaches: () =>
      selectAll(site.scan, inOtherPartitions(timeUnder(site.expr, clock), ownTime(site.scan, clock), clock.grain)),
  };
}

const firstScans = (scans: readonly Scan[]): Scan[] =>
  [...new Map(scans.toReversed().map((scan) => [scan.input, scan])).values()].reverse();

export const separateEventTime = ({ column, eventTime }: Clock): string | undefined =>
  eventTime === undefined || sameName(eventTime, column) ? undefined : eventTime;

function eventTimes({ scans, clockOf }: Setting): Premise[] {
  return firstScans(scans).flatMap((scan) => {
    const clock = clockOf(scan);
    const expr = clock && columnOf(scan, separateEventTime(clock));
    return clock && expr ? [inOwnPartition("event-time", { scan, expr }, clock, scan.span)] : [];
  });
}

function ownEventTime({ subject: { clock, span } }: Setting): Premise[] {
  const output = clock && separateEventTime(clock);
  if (!clock || output === undefined) return [];
  const says = `${output} lies in the ${clock.grain} of its ${clock.column}`;
  return [{ kind: "event-time", says, span, lastResort: true, output }];
}

const withoutCasts = (expr: Expr): Expr => (expr.kind === "cast" ? withoutCasts(expr.operand) : expr);

function frameOrders({ lineage, sitesOf, clockOf }: Setting): Premise[] {
  const premises = lineage.nodes.exprs.flatMap((call) => {
    if (call.kind !== "window" || call.frame?.unit !== "range") return [];
    const time = "offset" in call.frame.start || "offset" in call.frame.end ? sightOf(call)?.time : undefined;
    return (time ? sitesOf(time) : []).flatMap(({ scan, expr }) => {
      const clock = clockOf(scan);
      const inner = withoutCasts(expr);
      const site = {
        scan,
        expr: inner.kind === "column" && canHoldTime(inner.type) ? inner : expr,
      };
      const isClock = site.expr.kind === "column" && sameName(site.expr.column.name, clock?.column ?? "");
      return clock && !isClock
        ? [{ site, premise: inOwnPartition("frame-order", site, clock, time?.span ?? call.span) }]
        : [];
    });
  });
  return premises
    .filter(({ site }, index) => !premises.slice(0, index).some((earlier) => sameSite(earlier.site, site)))
    .map(({ premise }) => premise);
}

function sameSite(a: Site, b: Site): boolean {
  const moved = transplant(a, b.scan);
  return moved === b.expr || (moved?.kind === "column" && b.expr.kind === "column" && moved.column === b.expr.column);
}

function inherited({ scans, lineage, clockOf, exportsOf }: Setting): Premise[] {
  return firstScans(scans).flatMap((first) => {
    const { names = [], assumed: facts = [] } = exportsOf(first.input) ?? {};
    const isRead = (name: string): boolean =>
      sameName(name, clockOf(first)?.column ?? "") ||
      scans.some(
        (scan) =>
          scan.input === first.input &&
          scan.columns.some((each) => lineage.used.has(each) && sameName(each.name, name)),
      );
    return facts.flatMap(({ link, restsOn }): Premise[] => {
      const [x, y] = [columnOf(first, names[link.x]), columnOf(first, names[link.y])];
      if (!x || !y || !isRead(nameOf(x)) || !isRead(nameOf(y))) return [];
      const says = `${restsOn.says}, which ties ${nameOf(x)} of ${first.input} to its ${nameOf(y)}`;
      return [
        {
          ...restsOn,
          says,
          lastResort: false,
          factsAt: (scan, terms) =>
            scan.input === first.input ? linkFacts(link, variablesNamed(scan, names, terms)) : always,
          breaches: () => selectAll(first, breaksLink(x, y, link)),
        },
      ];
    });
  });
}

export const variablesNamed = (scan: Scan, names: readonly string[], terms: Terms): (Variable | undefined)[] =>
  names.map((name) => {
    const column = findNamed(scan.columns, name);
    return column && terms.place.variables.named(column);
  });

/**
 * A key's variable stands for a time that its rows are near, so whatever matches rows by that key matches that time.
 * Rows whose key is NULL would all be peers, so the second premise rules them out.
 */
function keyed(
  { kind, says, span }: Pick<Premise, "kind" | "says" | "span">,
  subject: Subject,
  name: string,
  sources: readonly Keyed[],
  limit: Grain | number,
): Premise[] {
  if (sources.length === 0) return [];
  const band = proved(typeof limit === "number" ? between(0, limit) : inSame(limit), assumed(kind, span, says));
  const at = (scan: Scan, facts: (source: Keyed) => Formula): Formula =>
    all(...sources.filter(({ from }) => from === scan).map(facts));
  const common = { kind, span, lastResort: false, private: true };
  // The model's own table may hold rows that this very run replaces.
  const inputs = sources.filter(({ from }) => from.kind !== "scan" || from.input !== subject.name);
  const checks = (nullKey: KeyedRows["nullKey"]): Pick<Premise, "breaches" | "keyed"> => ({
    breaches: () => scatteredKeys({ rows: keysAndTimes(name, sources), limit, nullKey }),
    keyed: () => (inputs.length > 0 ? { rows: keysAndTimes(name, inputs), limit, nullKey } : undefined),
  });
  const near: Premise = {
    ...common,
    says,
    factsAt: (scan, terms) =>
      at(scan, (source) => {
        const [key, time] = [terms.of(source.key), terms.of(source.time)];
        return all(time.facts, when([key.variable], notNull(time.variable)), gap(time.variable, key.variable, band));
      }),
    ...checks("is-ignored"),
  };
  const neverNull: Premise = {
    ...common,
    says: `${says}, and ${name} is never NULL`,
    extends: near,
    factsAt: (scan, terms) => at(scan, ({ key }) => notNull(terms.of(key).variable)),
    ...checks("breaks"),
  };
  return [near, neverNull];
}

function determined({ subject, scans, lineage, sitesOf, clockOf }: Setting): Premise[] {
  const { clock, assumptions } = subject;
  const items = lineage.nodes.queries.flatMap((query) => (query.kind === "select" ? query.items : []));
  /** A column of the scan, or what a SELECT makes of its columns under that name. */
  const valueIn = (scan: Scan, name: string): Expr | undefined =>
    columnOf(scan, name) ??
    items.flatMap((item) => (sameName(item.name, name) ? sitesOf(item.expr) : [])).find((site) => site.scan === scan)
      ?.expr;
  return assumptions.determines.flatMap(({ key: name, column, span }) => {
    const sources = scans.flatMap((from): Keyed[] => {
      const [key, time] = [valueIn(from, name), valueIn(from, column)];
      const coding = [clockOf(from), clock].find((each) => each && sameName(each.column, column));
      return key && time && !isTemporal(key.type) ? [{ from, key, time: timeUnder(time, coding ?? {}) }] : [];
    });
    const says = `rows that share ${name} share the ${clock?.grain} of ${column}`;
    return clock ? keyed({ kind: "determines", says, span }, subject, name, sources, clock.grain) : [];
  });
}

/** Only for one input, since the same key in another would stand for another time. */
function recurring({ subject, scans, clockOf }: Setting): Premise[] {
  if (subject.assumptions.determines.length > 0) return [];
  for (const { input, span } of firstScans(scans)) {
    const recurrence = subject.keyRecurrenceOf(input);
    const [name, ...others] = recurrence?.key ?? [];
    if (!recurrence || name === undefined || others.length > 0) continue;
    const sources = scans.flatMap((from): Keyed[] => {
      const [key, time] = [columnOf(from, name), columnOf(from, clockOf(from)?.column)];
      if (from.input !== input || !key || !time || isTemporal(key.type)) return [];
      // A length of time is between instants, whatever the clocks do meanwhile.
      return [{ from, key, time: timeUnder(time, { encoding: clockOf(from)?.encoding }) }];
    });
    const { months, micros } = recurrence.window;
    const says = `rows of ${input} that share ${name} lie within ${formatInterval(recurrence.window)} of each other`;
    return keyed({ kind: "key-recurrence", says, span }, subject, name, sources, months * 31 * DAY_MICROS + micros);
  }
  return [];
}

function waivers({ subject, lineage }: Setting): Premise[] {
  const waive = (waiver: Waiver, what: string, waives: Waivable): Premise[] => {
    if (!subject.assumptions.waivers.includes(waiver)) return [];
    const says = `${what} sees only rows of one partition (allow_${waiver.replace("-", "_")})`;
    return [{ kind: "waiver", says, span: waives.node.span, lastResort: true, waives }];
  };
  return [
    ...lineage.nodes.exprs.flatMap((node) => {
      if (node.kind === "window") return waive("window-functions", "this window function", { kind: "window", node });
      return "query" in node ? waive("subqueries", "this subquery", { kind: "subquery", node }) : [];
    }),
    ...lineage.nodes.froms.flatMap((node) =>
      node.kind === "derived" ? waive("subqueries", "this subquery", { kind: "derived", node }) : [],
    ),
    ...lineage.nodes.queries.flatMap((node) =>
      node.kind === "select"
        ? [
            ...(node.having ? waive("having", "each group of this query", { kind: "group", node }) : []),
            ...(node.limit || node.offset ? waive("limit", "this LIMIT", { kind: "limit", node }) : []),
            ...(node.distinct?.on.length ? waive("distinct", "this DISTINCT ON", { kind: "distinct", node }) : []),
          ]
        : [],
    ),
  ];
}

/** Those that are best done without come first. */
export const premisesOf = (setting: Setting): Premise[] =>
  [waivers, ownEventTime, frameOrders, recurring, determined, inherited, eventTimes].flatMap((find) => find(setting));
