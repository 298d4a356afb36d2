/** Derives, from a model's SQL, which input partitions each of its partitions depends on. */
import { isGlobal, type Operator, operatorsOf, sidesOf } from "../algebra/operators.js";
import type { Diagnostic } from "../diagnostic.js";
import { call, outputsOf } from "../ir/build.js";
import type { Expr, Query, Scan } from "../ir/nodes.js";
import { rewriteQuery } from "../ir/walk.js";
import { memoized } from "../memo.js";
import type { Clock } from "../time.js";
import { findNamed } from "../types.js";
import type { Analysis, Subject } from "./analysis.js";
import { type Assumed, analysisOf, type Conclusions, type Read } from "./conclusions.js";
import { atMost, countIn, isClosed } from "./distance.js";
import { type Proof, proved } from "./formula.js";
import { latenessOf } from "./lateness.js";
import { rowsSeenBy } from "./overrides.js";
import type { Premise, Setting } from "./premises.js";
import { type Attempt, ownPartition, prove, settingOf } from "./proof.js";
import { forwardSelfRead, unboundedRead, volatileCall } from "./refusals.js";
import { leaksOf } from "./volatility.js";
import { ruleOf } from "./windows.js";

function referencesOf({ subject, scans, clockOf }: Setting, clock: Clock, proof: Attempt): Read[] {
  return scans.flatMap((scan): Read[] => {
    const [bands, theirs] = [proof.bands.get(scan), clockOf(scan)];
    if (!bands || !theirs || !bands.every(isClosed)) return [{ scan }];
    // No row of it matters, so any will do.
    const filler: Proof =
      scan.input === subject.name
        ? proved({ up: atMost(-1, clock.grain), down: atMost(1, clock.grain) })
        : ownPartition(clock);
    return (bands.length > 0 ? bands : [filler]).map((band) => ({
      scan,
      bound: { ...ruleOf(band, clock.grain, theirs.grain), clock: theirs },
    }));
  });
}

function boundRefusals(setting: Setting, clock: Clock, proof: Attempt): Diagnostic[] {
  const unbounded = proof.unbounded
    .filter((read, index) => proof.unbounded.findIndex(({ scan }) => scan === read.scan) === index)
    .map((read) => unboundedRead(setting, clock, read));
  const forward = [...proof.bands].flatMap(([scan, bands]) => {
    const band = bands.find((each) => isClosed(each) && countIn(each.up, clock.grain) >= 0);
    return scan.input === setting.subject.name && band ? [forwardSelfRead(scan, band, clock)] : [];
  });
  return [...new Map([...unbounded, ...forward].map((each) => [`${each.span?.start}:${each.message}`, each])).values()];
}

/** Whether every row of the query stems from a row of one of these scans. */
function stemsFrom(query: Query, scans: ReadonlySet<Scan>): boolean {
  const stems: (operator: Operator) => boolean = memoized((operator) => {
    const { kind, inputs } = operator;
    if (kind === "scan") return scans.has(operator.scan);
    if (kind === "opaque" || (kind === "aggregate" && isGlobal(operator.group))) return false;
    const preserved = inputs.filter((_, at) => {
      if (kind === "join") return sidesOf(operator.join)[at]?.isPreserved;
      return kind === "set" && (operator.op === "union" || (operator.op === "except" && at === 0));
    });
    return preserved.length > 0 ? preserved.every(stems) : inputs.some(stems);
  });
  return stems(operatorsOf(query));
}

/** Whether any reach is another once nothing is known of the casts from text to DATE. */
function restsOnTextDates(subject: Subject, clock: Clock, references: readonly Read[]): boolean {
  const hasTextClock = ({ scan, bound }: Read): boolean =>
    bound !== undefined && findNamed(scan.columns, bound.clock.column)?.type.kind === "VARCHAR";
  if (!references.some(hasTextClock)) return false;
  const masked = (expr: Expr): Expr =>
    expr.kind === "cast" &&
    expr.type.kind === "DATE" &&
    expr.operand.type.kind === "VARCHAR" &&
    expr.operand.kind !== "literal"
      ? call("unknown_date", [expr.operand], expr.type)
      : expr;
  const query = rewriteQuery(subject.query, { expr: masked });
  if (query === subject.query) return false;
  const setting = settingOf({ ...subject, query });
  const rules = (reads: readonly Read[]): string => JSON.stringify(reads.map(({ bound }) => bound?.rule));
  return rules(referencesOf(setting, clock, prove(setting, clock))) !== rules(references);
}

function refused(scans: readonly Scan[], refusals: readonly Diagnostic[]): Conclusions {
  const references = scans.map((scan) => ({ scan }));
  return { references, refusals, assumptions: [], ordered: false, readsPresent: false, anchored: false };
}

function missingClock({ clock, span, name }: Subject): Diagnostic {
  return {
    code: "no-partition-column",
    span,
    message: clock
      ? `${name} does not select its partition column ${clock.column}.`
      : `${name} has no partition column.`,
    help: "Set `timeseries.partition_column` to a date or timestamp in its select list.",
  };
}

export function conclude(subject: Subject): Conclusions {
  const { query, clock } = subject;
  const setting = settingOf(subject);
  const opaque = setting.lineage.nodes.queries.flatMap((part) => (part.kind === "opaque" ? [part.reason] : []));
  if (opaque.length > 0)
    return refused(
      setting.scans,
      opaque.map((reason) => ({ ...reason, severity: "error" })),
    );
  if (!clock || !findNamed(outputsOf(query), clock.column)) return refused(setting.scans, [missingClock(subject)]);

  const proof = prove(setting, clock);
  const references = referencesOf(setting, clock, proof);
  const leaks = leaksOf(setting);
  const assumption = ({ kind, says, span, output, breaches, keyed, waives }: Premise): Assumed => ({
    kind,
    says,
    span,
    output,
    breaches: breaches?.(),
    keyed: keyed?.(),
    // Rows that differ between runs cannot be compared.
    ...(waives && leaks.length === 0 && { isOverride: true, keyed: rowsSeenBy(waives, query, clock) }),
  });

  const mayVary = subject.assumptions.waivers.includes("nondeterministic");
  const waived = (mayVary ? leaks : []).map(({ call }): Assumed => {
    const says = `${call.name} may differ from run to run (allow_nondeterministic)`;
    return { kind: "waiver", says, span: call.span };
  });
  const premises = proof.premises.filter((premise) => !proof.premises.some((other) => other.extends === premise));
  const refusals = [...boundRefusals(setting, clock, proof), ...(mayVary ? [] : leaks.map(volatileCall))];
  return {
    references,
    refusals: refusals.map((refusal) => ({ ...refusal, model: subject.name })),
    assumptions: [...premises.map(assumption), ...waived],
    // A lateness only widens what is written, so it may rest on premises that no run checks.
    lateness: proof.unbounded.length > 0 ? undefined : latenessOf(setting, clock, proof.fullest),
    ordered: setting.scans.some((scan) => scan.input === subject.name),
    readsPresent: leaks.length > 0,
    anchored: stemsFrom(query, new Set(references.flatMap(({ scan, bound }) => (bound ? [scan] : [])))),
    castsTextClock: restsOnTextDates(subject, clock, references),
  };
}

export const analyze = (subject: Subject): Analysis => analysisOf(subject, conclude(subject));
