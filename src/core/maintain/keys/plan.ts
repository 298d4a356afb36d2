/** One run of a plain table: its stages in turn, each by key or whole, then its log and its records, in one commit. */
import { present } from "../../diagnostic.js";
import { scan, selectAll } from "../../ir/build.js";
import type { Query } from "../../ir/nodes.js";
import { fingerprintHash } from "../../ir/row-hash.js";
import { scansOf } from "../../ir/walk.js";
import { breaksOf, type Stage } from "../../links/stages.js";
import { abilitiesOf } from "../../model/abilities.js";
import type { Model } from "../../model/project.js";
import type { Planner } from "../../plan/plan.js";
import { commit, measure, writing } from "../../plan/plan.js";
import type { Layout } from "../../plan/write.js";
import { companionTable, type TableName } from "../../relation.js";
import { contentTotal, noContent, wholeDigest } from "../../state/content.js";
import { stateKey } from "../../state/keys.js";
import type { Provenance, Spread } from "../../state/provenance.js";
import { blankState, type Log, type TableState } from "../../state/table.js";
import type { Field } from "../../types.js";
import type { Outcome } from "../maintainer.js";
import type { Compiled, Situation } from "../situation.js";
import { type Cause, causesAgainst, changeBetween, type InputState } from "../staleness.js";
import { foreseen, type Standing } from "../whole.js";
import { contentAfter } from "./content.js";
import { BREAK_EVEN } from "./cost.js";
import { changedRows, isEmptyPatch, type Patch, patching } from "./difference.js";
import type { Fallback } from "./fallback.js";
import type { Job, Part } from "./job.js";
import { logging, recallLog } from "./log.js";
import { intactState } from "./recall.js";
import { type Attempt, brokenBy, byKeys, compared, type Setting, type Stored, storedRows } from "./refresh.js";
import { FEW_ROWS } from "./seen.js";
import { catchingUp, type Delta, type Sensed, sense } from "./sense.js";
import { spreadOf } from "./spread.js";

/** What became of one table. Without a patch, it was replaced. */
interface Refreshed {
  readonly isKeyed: boolean;
  readonly why?: string | undefined;
  readonly patch?: Patch | undefined;
  readonly isReplaced: boolean;
}

interface Destination {
  readonly table: TableName;
  readonly query: Query;
  /** Where its rows can be compared with new ones. */
  readonly stored: Stored | undefined;
  /** Its readers can use the rows that differ. */
  readonly isFollowed: boolean;
  readonly isOrdered?: boolean;
  readonly layout?: Layout | undefined;
}

const untouched: Refreshed = { isKeyed: true, isReplaced: false };

export class KeyedRun {
  private readonly deltas = new Map<string, Delta>();
  private readonly counts = new Map<string, number>();
  private readonly spreads = new Map<string, Spread>();
  private readonly roles: string[] = [];
  private readonly refreshed: Refreshed[] = [];

  constructor(
    private readonly compiled: Compiled,
    private readonly model: Model,
    private readonly situation: Situation,
    private readonly standing: Standing,
    private readonly job: Job,
    private readonly fallback: Fallback,
  ) {}

  /** A dry run that prints nothing computes no rows. */
  private get findsRows(): boolean {
    const { dryRun, statements } = this.situation.flags;
    return this.job.isKeyed && (!dryRun || statements === true);
  }

  private get setting(): Setting {
    const { layout, overhead, placed } = this.job;
    return {
      collates: layout.collates,
      overhead,
      placed,
      deltas: this.deltas,
      rowsOf: (input) => this.counts.get(input) ?? 0,
    };
  }

  async *plan(): Planner<Outcome> {
    const { job, situation } = this;
    const { built, parts, inputs } = job;
    const helpers = [...parts, ...inputs.flatMap(({ seen }) => seen ?? [])].map(({ table }) => table);
    if (built?.keyed?.code === job.code)
      for (const [id, spread] of Object.entries(built.keyed.spreads)) this.spreads.set(id, spread);
    if (built) situation.state.prefetch(helpers.map(stateKey));
    const sensed = yield* sense(situation, inputs, {
      built,
      looksIn: !this.findsRows ? "nothing" : job.isSmall ? "logs" : "all",
      signs: true,
    });
    for (const { watch, delta, now } of sensed) {
      if (delta) this.deltas.set(watch.scan.input, delta);
      this.counts.set(watch.scan.input, contentTotal(now.content).rows);
    }
    const isFresh = built !== undefined && this.deltas.size === 0;
    yield sensed.flatMap(catchingUp);
    this.roles.push(...sensed.flatMap(({ seen }) => seen?.role ?? []));
    for (const part of parts) yield* this.planPart(part, isFresh);
    return yield* this.planOwn(sensed, isFresh);
  }

  private provenanceOf(sensed: readonly Sensed[]): Provenance {
    const byInput = <Value>(pick: (each: Sensed) => Value | undefined): Record<string, Value> =>
      Object.fromEntries(
        sensed.flatMap((each) => {
          const value = pick(each);
          return value === undefined ? [] : [[each.watch.scan.input, value]];
        }),
      );
    const keyed = {
      code: this.job.code,
      helpers: this.roles,
      spreads: Object.fromEntries(this.spreads),
      signatures: byInput(({ signature }) => signature),
      needs: byInput(({ watch, hasLog }) =>
        hasLog && watch.isLinked ? watch.held.map(({ name }) => name) : undefined,
      ),
    };
    return { ...this.standing.provenance, keyed };
  }

  private isDisturbed({ query }: Stage): boolean {
    return scansOf(query).some(({ input }) => this.deltas.has(input));
  }

  private async *attempt(stage: Stage, stored: Stored | undefined): Planner<Attempt | undefined> {
    const { job } = this;
    if (!job.built) return undefined;
    const broken = brokenBy(stage, this.deltas);
    if (broken) return broken;
    if (job.isSmall) return { why: "it is so small that a rebuild costs less than finding its changed rows", share: 0 };
    if (!job.isKeyed) return { why: "this target cannot compare its nested values", share: 1 };
    return stored
      ? yield* byKeys(stage, { ...stored, spread: this.spreads.get(stage.id) }, this.setting)
      : { why: "a helper table had to be made anew", share: 1 };
  }

  private async *refresh(stage: Stage, destination: Destination): Planner<Refreshed> {
    const { table, query, stored, isFollowed, isOrdered, layout } = destination;
    const attempt = yield* this.attempt(stage, stored);
    const why = attempt?.why;
    if (attempt && "patch" in attempt) {
      if (attempt.patch) yield writing(patching(table, attempt.patch));
      return { ...untouched, why, patch: attempt.patch };
    }
    const isFew = (rows: number): boolean =>
      this.job.overhead === undefined || rows <= Math.max(FEW_ROWS, (stored?.count ?? 0) * BREAK_EVEN);
    const pays = stored && isFollowed && this.findsRows && isFew((attempt?.share ?? 0) * stored.count * 2);
    this.fallback.isArmed = query !== this.standing.query;
    const { rows, patch: found } = pays ? yield* compared(query, stored) : { rows: query, patch: undefined };
    const patch = found && isFew(found.inserted + found.deleted) ? found : undefined;
    const isReplaced = !patch || isOrdered === true || !this.job.built;
    yield writing(isReplaced ? [{ kind: "replace-table", table, query: rows, layout }] : patching(table, patch));
    this.fallback.isArmed = true;
    return { isKeyed: false, why, patch, isReplaced };
  }

  /** Undefined in a dry run. */
  private async *count(table: TableName, columns: readonly Field[]): Planner<number | undefined> {
    if (this.situation.flags.dryRun) return undefined;
    return (yield* measure(selectAll(scan(table, columns)), { countOnly: true }))?.unplaced.rows;
  }

  /** A spread only guides the cost rule, so it is taken again only once the table has doubled or halved. */
  private async *survey(stage: Stage, stored: Stored): Planner<void> {
    const { rows = 0 } = this.spreads.get(stage.id) ?? {};
    const isLarge = Math.max(stored.count, ...this.counts.values()) > FEW_ROWS && stored.count > 0;
    if (
      !isLarge ||
      !this.job.isKeyed ||
      this.situation.flags.dryRun ||
      (stored.count < 2 * rows && rows < 2 * stored.count)
    )
      return;
    const spread = yield* spreadOf(stage, storedRows(stored), abilitiesOf(this.compiled.project.target));
    if (spread) this.spreads.set(stage.id, spread);
  }

  private async *planPart({ stage, role, table, columns, madeFrom }: Part, isFresh: boolean): Planner<void> {
    const { built, placed } = this.job;
    const state = built && (await intactState(this.situation, table));
    const holds = built && state && causesAgainst(state.whole, madeFrom(built.inputs)).length === 0;
    const stored = holds ? { table, columns, count: state.content.unplaced.rows } : undefined;
    if (isFresh && !stored) return;
    const destination = { table, query: placed(stage.query), stored, isFollowed: !this.job.isSmall };
    const done = stored && !this.isDisturbed(stage) ? untouched : yield* this.refresh(stage, destination);
    const { patch, isReplaced } = done;
    const recount = isReplaced ? yield* this.count(table, columns) : undefined;
    const rows = recount ?? (stored?.count ?? 0) + (patch ? patch.inserted - patch.deleted : 0);
    if (patch ? !isEmptyPatch(patch) : isReplaced)
      this.deltas.set(
        stage.id,
        patch ? { rows: changedRows(patch), share: (patch.inserted + patch.deleted) / (2 * rows + 1) } : { share: 1 },
      );
    this.counts.set(stage.id, rows);
    yield* this.survey(stage, { table, columns, count: rows });
    this.roles.push(role);
    if (done !== untouched && !stage.combines) this.refreshed.push(done);

    const whole = madeFrom(this.standing.provenance.inputs);
    if (done === untouched && causesAgainst(state?.whole, whole).length === 0) return;
    const content = { ...noContent, unplaced: { rows, hash: "0" } };
    yield [{ kind: "record", table, state: { ...blankState("table", columns), whole, content } }];
  }

  private async *planOwn(sensed: readonly Sensed[], isFresh: boolean): Planner<Outcome> {
    const { compiled, model, standing, job } = this;
    const { table } = model;
    const { stored: before, blank, isAltered } = standing;
    const { columns, clock } = blank;
    // Rows that someone else has changed are no version that a reader has seen.
    const stored =
      before?.whole && !isAltered
        ? { table, columns, count: contentTotal(before.content).rows, hashOf: clock ? undefined : fingerprintHash }
        : undefined;
    const isFollowed = compiled.isFollowed(model.name);
    const destination = {
      table,
      query: job.parts.length > 0 ? job.placed(job.last.query) : standing.query,
      stored,
      isFollowed,
      isOrdered: job.layout.isOrdered,
      layout: clock && { clock },
    };
    const isSpared = isFresh || (job.built && job.isKeyed && !this.isDisturbed(job.last));
    const done = isSpared ? untouched : yield* this.refresh(job.last, destination);
    if (done !== untouched && !(job.last.combines && this.refreshed.length > 0)) this.refreshed.push(done);

    const { patch, isReplaced } = done;
    const old = before?.content ?? noContent;
    const content = patch ? yield* contentAfter(old, patch, clock) : old;
    const count =
      isReplaced && !patch && job.isKeyed && !job.isSmall
        ? yield* this.count(table, columns)
        : contentTotal(content).rows;
    yield* this.survey(job.last, { table, columns, count: count ?? 0 });
    const state: TableState = { ...blank, whole: this.provenanceOf(sensed), content };
    const answer = yield [{ kind: "record", table, state, rewritten: isReplaced && !patch ? "all" : undefined }];
    const after = present(answer.state, "record").content;
    const log =
      patch && isFollowed && !isEmptyPatch(patch)
        ? yield* this.log(patch, [wholeDigest(old), wholeDigest(after)])
        : undefined;
    yield [commit];

    const helpers = this.roles.map((role) => companionTable(table, role));
    if (isFresh) return { work: { status: "fresh" }, output: { content: old }, helpers };
    const change = changeBetween(before?.content, after);
    const output: InputState = answer.isRehearsed
      ? { content: after, pending: change, log }
      : { content: after, changed: change, log };
    const { method, why } = this.summary();
    const isExact = !isReplaced || patch !== undefined;
    const [deleted, inserted] =
      isExact && !isReplaced
        ? [patch?.deleted ?? 0, patch?.inserted ?? 0]
        : [contentTotal(old).rows, contentTotal(after).rows];
    return {
      method,
      work: { status: "ran", causes: this.causes(), why, ...(!answer.isRehearsed && { deleted, inserted }) },
      output: answer.isRehearsed && !isExact ? () => foreseen(standing.query, old, clock) : output,
      helpers,
      log,
    };
  }

  private async *log(patch: Patch, versions: readonly [string, string]): Planner<Log> {
    const { table } = this.model;
    const { log, plan } = logging(table, await recallLog(this.situation, table, versions[0]), patch, versions);
    yield plan;
    return log;
  }

  /** Without the inputs that have changed only in columns that it does not read. */
  private causes(): readonly Cause[] {
    return this.standing.causes.filter(
      (cause) => !this.job.built || !("input" in cause) || this.deltas.has(cause.input),
    );
  }

  private summary(): { readonly method: string; readonly why: string | undefined } {
    const { job } = this;
    const stages = [...job.parts.map(({ stage }) => stage), job.last];
    const increment = stages.some(({ combines }) => combines) ? "partials" : "keys";
    const isBroken = breaksOf(stages).some(({ scan }) => this.deltas.has(scan.input));
    if (job.built && job.isKeyed && !this.findsRows && !job.isSmall && !isBroken)
      return { method: increment, why: "a run rebuilds it if the changes touch too many keys" };
    const rebuilt = this.refreshed.find(({ isKeyed }) => !isKeyed);
    return rebuilt ? { method: "whole", why: rebuilt.why } : { method: increment, why: this.refreshed[0]?.why };
  }
}
