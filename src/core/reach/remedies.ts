/** The assumptions that would admit a refused read. Each is tried before it is offered. */
import { conjuncts, ref } from "../ir/build.js";
import type { Expr, Scan } from "../ir/nodes.js";
import { subexpressions } from "../ir/walk.js";
import type { Assumptions, Waiver } from "../model/project.js";
import type { Clock } from "../time.js";
import { isTemporal, sameName } from "../types.js";
import type { Construct } from "./demand.js";
import { inOwnPartition, type Premise, premisesOf, type Setting, separateEventTime } from "./premises.js";
import { prove } from "./proof.js";

/** Each try is a whole proof. */
const fewTries = 8;

const waiverOf: Partial<Record<Construct["kind"], Waiver>> = {
  window: "window-functions",
  limit: "limit",
  distinct: "distinct",
};

/** The expressions by which a construct brings rows together. */
function keysOf(construct: Construct | undefined): readonly Expr[] {
  const equalities = (condition: Expr | undefined): Expr[] =>
    conjuncts(condition).flatMap((each) => (each.kind === "compare" && each.op === "=" ? subexpressions(each) : []));
  switch (construct?.kind) {
    case "window":
      return construct.node.partitionBy;
    case "group":
      return construct.node.group?.keys ?? [];
    case "distinct":
      return construct.node.distinct?.on ?? [];
    case "join":
    case "asof":
      return equalities(construct.node.on);
    case "subquery": {
      const { node } = construct;
      return [
        ...(node.kind === "any" ? [node.operand] : []),
        ...(node.query.kind === "select" ? equalities(node.query.where) : []),
      ];
    }
    default:
      return [];
  }
}

/** For each time that the query reads beside a clock: the premise that it lies in its row's partition, and its setting. */
function eventTimeGuesses({ scans, lineage, clockOf }: Setting): Map<Premise, string> {
  const guesses = scans.flatMap((scan) => {
    const clock = clockOf(scan);
    if (!clock || separateEventTime(clock) !== undefined) return [];
    return scan.columns
      .filter((column) => isTemporal(column.type) && lineage.used.has(column) && !sameName(column.name, clock.column))
      .map((column) => {
        const premise = inOwnPartition("event-time", { scan, expr: ref(column) }, clock, scan.span);
        return [`\`event_time_column: ${column.name}\` on ${scan.input}`, { ...premise, lastResort: true }] as const;
      });
  });
  return new Map([...new Map(guesses)].slice(0, fewTries).map(([setting, premise]) => [premise, setting]));
}

export function remediesFor(setting: Setting, clock: Clock, scan: Scan, construct: Construct | undefined): string[] {
  const { subject } = setting;
  const admittedBy = (changed: Setting, premises?: Premise[]): readonly Premise[] | undefined => {
    const proof = prove(changed, clock, premises);
    return proof.unbounded.some((read) => read.scan === scan) ? undefined : proof.premises;
  };
  const admits = (more: Partial<Assumptions>): boolean =>
    admittedBy({ ...setting, subject: { ...subject, assumptions: { ...subject.assumptions, ...more } } }) !== undefined;

  const guesses = eventTimeGuesses(setting);
  const needed = guesses.size > 0 ? admittedBy(setting, [...guesses.keys(), ...premisesOf(setting)]) : undefined;
  const eventTimes = needed?.flatMap((premise) => guesses.get(premise) ?? []) ?? [];

  const names = keysOf(construct).flatMap((key) =>
    key.kind === "column" && !isTemporal(key.type) ? key.column.name : [],
  );
  const columns = [...new Set([clock.column, setting.clockOf(scan)?.column ?? clock.column])];
  const determined = [...new Set(names)]
    .flatMap((key) => columns.map((column) => ({ key, column, span: subject.span })))
    .slice(0, fewTries)
    .find((each) => admits({ determines: [...subject.assumptions.determines, each] }));

  const waiver = construct && waiverOf[construct.kind];
  return [
    eventTimes.length > 0 && `declare ${eventTimes.join(" and ")}, if such a time always lies in its row's partition`,
    determined &&
      `declare \`assume: {determines: {${determined.key}: ${determined.column}}}\`, if rows that share ${determined.key} always share a partition`,
    waiver &&
      admits({ waivers: [...subject.assumptions.waivers, waiver] }) &&
      `set \`safety_overrides: {allow_${waiver.replace("-", "_")}: true}\` to have it taken as partition-local`,
  ].filter((remedy) => typeof remedy === "string");
}
