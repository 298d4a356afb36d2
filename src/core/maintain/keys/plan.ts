/** One run of a plain table: its stages in turn, then its log and its records, in one commit. */
import { present } from "../../diagnostic.js";
import { fingerprintHash } from "../../ir/row-hash.js";
import type { Break } from "../../links/links.js";
import { breaksOf, holdsPartials, isStageInput, type Stage } from "../../links/stages.js";
import type { Model } from "../../model/project.js";
import type { Planner } from "../../plan/plan.js";
import { commit } from "../../plan/plan.js";
import { companionTable } from "../../relation.js";
import { contentTotal, noContent, wholeDigest } from "../../state/content.js";
import { stateKey } from "../../state/keys.js";
import type { Keyed, Provenance } from "../../state/provenance.js";
import { blankState } from "../../state/table.js";
import type { Outcome, Work } from "../maintainer.js";
import type { Situation } from "../situation.js";
import { causesAgainst, changeBetween } from "../staleness.js";
import { foreseen, type Standing } from "../whole.js";
import { contentAfter } from "./content.js";
import { isEmptyPatch } from "./difference.js";
import type { Fallback } from "./fallback.js";
import type { Job, Part } from "./job.js";
import { logging } from "./log.js";
import { intactState } from "./recall.js";
import { catchingUp, type Sensed, sense } from "./sense.js";
import { type Destination, Upkeep } from "./upkeep.js";

export interface Subject {
  readonly model: Model;
  readonly situation: Situation;
  readonly standing: Standing;
  readonly job: Job;
}

/** Gives whether the part has a table. One that is missing is made only once something has changed. */
async function* planPart(
  { situation, standing, job }: Subject,
  upkeep: Upkeep,
  part: Part,
  isFresh: boolean,
): Planner<boolean> {
  const { stage, table, columns, madeFrom } = part;
  const { built, placed, isSmall } = job;
  const state = built && (await intactState(situation, table));
  const holds = built && state && causesAgainst(state.whole, madeFrom(built.inputs)).length === 0;
  const stored = holds ? { table, columns, count: state.content.unplaced.rows } : undefined;
  if (isFresh && !stored) return false;
  const { how } = yield* upkeep.refresh(stage, {
    table,
    columns,
    query: placed(stage.query),
    stored,
    isFollowed: !isSmall,
  });
  const whole = madeFrom(standing.provenance.inputs);
  const content = { ...noContent, unplaced: { rows: upkeep.rowsOf(stage.id), hash: "0" } };
  if (how !== "untouched" || causesAgainst(state?.whole, whole).length > 0)
    yield [{ kind: "record", table, state: { ...blankState("table", columns), whole, content } }];
  return true;
}

function destinationOf({ model: { table }, standing, job }: Subject): Destination {
  const { stored: before, isAltered, blank } = standing;
  const { columns, clock } = blank;
  const isOwnQuery = job.parts.length === 0;
  // Rows that someone else has changed are no version that a reader has seen.
  const count = before?.whole && !isAltered ? contentTotal(before.content).rows : undefined;
  return {
    table,
    columns,
    query: isOwnQuery ? standing.query : job.placed(job.last.query),
    stored: count === undefined ? undefined : { table, columns, count, hashOf: clock ? undefined : fingerprintHash },
    isFollowed: job.isFollowed || (job.last.combines === true && !job.isSmall),
    isOwnQuery,
    isOrdered: job.layout.isOrdered,
    layout: clock && { clock },
  };
}

function keyedOf(
  { code, settings, isKeyed }: Job,
  sensed: readonly Sensed[],
  { spreads }: Upkeep,
  helpers: readonly string[],
): Keyed {
  const signatures = sensed.flatMap(({ watch, signature }) =>
    signature ? [[watch.scan.input, signature] as const] : [],
  );
  const needs = sensed.flatMap(({ watch: { scan, held, isLinked }, hasLog }) =>
    isKeyed && hasLog && isLinked ? [[scan.input, held.map(({ name }) => name)] as const] : [],
  );
  const versions = sensed.flatMap(({ watch, version, now }) =>
    version === undefined ? [] : [[watch.scan.input, { version, rows: contentTotal(now.content).rows }] as const],
  );
  return {
    code,
    settings,
    helpers,
    signatures: Object.fromEntries(signatures),
    versions: versions.length > 0 ? Object.fromEntries(versions) : undefined,
    spreads: Object.fromEntries(spreads),
    needs: Object.fromEntries(needs),
  };
}

/** Combining partial aggregates whole is part of that method. */
function methodOf(job: Job, { refreshed, deltas }: Upkeep): Pick<Outcome, "method"> & Pick<Work, "why" | "blame"> {
  const stages = [...job.parts.map(({ stage }) => stage), job.last];
  const incrementOf = (some: readonly Stage[]): string => (some.some(holdsPartials) ? "partials" : "keys");
  const hasChanged = ({ scan }: Break): boolean => !isStageInput(scan.input) && deltas.has(scan.input);
  if (job.built && job.isKeyed && !job.findsRows && !job.isSmall && !breaksOf(stages).some(hasChanged))
    return { method: incrementOf(stages), why: "a run rebuilds it if the changes touch too many keys" };
  const touched = refreshed.filter(({ how }) => how !== "untouched");
  const rebuilt = touched.find(
    ({ how, stage }, at) => how === "rebuilt" && (!stage.combines || at === 0 || stage.breaks.some(hasChanged)),
  );
  return rebuilt
    ? { method: "whole", why: rebuilt.why, blame: rebuilt.blame }
    : { method: incrementOf(touched.map(({ stage }) => stage)), why: touched[0]?.why };
}

export async function* planByKey(subject: Subject, fallback: Fallback): Planner<Outcome> {
  const { model, situation, standing, job } = subject;
  const { built, parts, inputs, findsRows, isSmall, allowance } = job;
  const [{ table }, { blank }] = [model, standing];
  if (built)
    situation.state.prefetch(
      [...parts, ...inputs.flatMap(({ seen }) => seen ?? [])].map((each) => stateKey(each.table)),
    );
  const sensed = yield* sense(situation, inputs, {
    built,
    looksIn: !findsRows ? "nothing" : isSmall ? "logs" : "all",
    signs: !allowance.isLimited,
    allowance,
  });
  const upkeep = new Upkeep(job, sensed, fallback);
  const isFresh = built !== undefined && upkeep.deltas.size === 0;
  const causes = standing.causes.filter((cause) => !built || !("input" in cause) || upkeep.deltas.has(cause.input));

  yield sensed.flatMap(catchingUp);
  const roles = sensed.flatMap(({ seen }) => seen?.role ?? []);
  for (const part of parts) if (yield* planPart(subject, upkeep, part, isFresh)) roles.push(part.role);
  const { patch, isReplaced } = yield* upkeep.refresh(job.last, destinationOf(subject));

  const old = standing.stored?.content ?? noContent;
  const isExact = patch !== undefined || !isReplaced;
  const whole: Provenance = { ...standing.provenance, keyed: keyedOf(job, sensed, upkeep, roles) };
  const state = { ...blank, whole, content: patch ? yield* contentAfter(old, patch, blank.clock) : old };
  const answer = yield [{ kind: "record", table, state, rewritten: isExact ? undefined : "all" }];
  const { content } = present(answer.state, "record");
  const isLogged = patch && job.isFollowed && !isEmptyPatch(patch);
  const log = isLogged ? yield* logging(situation, table, patch, [wholeDigest(old), wholeDigest(content)]) : undefined;
  yield [commit];

  const helpers = roles.map((role) => companionTable(table, role));
  if (isFresh) return { work: { status: "fresh" }, output: { content }, helpers };
  const { method = "whole", why, blame } = methodOf(job, upkeep);
  const change = changeBetween(standing.stored?.content, content);
  const written = isReplaced
    ? { deleted: contentTotal(old).rows, inserted: contentTotal(content).rows }
    : { deleted: patch?.deleted ?? 0, inserted: patch?.inserted ?? 0 };
  const work = { status: "ran", causes, why, blame } as const;
  if (!answer.isRehearsed)
    return { method, work: { ...work, ...written }, output: { content, changed: change, log }, helpers, log };
  const output = isExact ? { content, pending: change, log } : () => foreseen(standing.query, old, blank.clock);
  return { method, work, output, helpers, log };
}
