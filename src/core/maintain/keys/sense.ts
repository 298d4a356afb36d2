/** What has changed in each input of a model, in the columns that it reads. */
import { present } from "../../diagnostic.js";
import { addFingerprints, type Fingerprint, sameFingerprint } from "../../fingerprint.js";
import type { Query } from "../../ir/nodes.js";
import type { Plan, Planner } from "../../plan/plan.js";
import { contentTotal, wholeDigest } from "../../state/content.js";
import type { Provenance } from "../../state/provenance.js";
import type { TableState } from "../../state/table.js";
import { findNamed } from "../../types.js";
import type { Situation } from "../situation.js";
import { hasChange, type InputState } from "../staleness.js";
import type { Patch } from "./difference.js";
import { changesSince, recallLog } from "./log.js";
import { ask, type Question } from "./numbers.js";
import { changesInSeen, compareWithSeen, recallSeen, remembering, type Seen } from "./seen.js";
import { asFingerprint, hashIn, netted, signatureOf, summaryOf, type Watch } from "./watch.js";

/** How an input differs from what its reader was built from. */
export interface Delta {
  /** Each row that was added or removed, with the columns that links read. Absent where those are not known. */
  readonly rows?: Query | undefined;
  /** Of the input's rows, at a guess. */
  readonly share: number;
}

export interface Watched {
  readonly watch: Watch;
  readonly now: InputState;
  /** Where the reader must remember the rows itself. */
  readonly seen: Seen | undefined;
  /** The input logs its changes. */
  readonly hasLog: boolean;
  readonly canHash: boolean;
}

export interface Sensed extends Watched {
  /** Absent when nothing has changed that the model reads. */
  readonly delta: Delta | undefined;
  /** Absent where the model reads all columns, since the input's own digest then says as much. */
  readonly signature: Fingerprint | undefined;
  /** `seen` holds what the model was built from. */
  readonly isSeen: boolean;
  readonly isStale: boolean;
  readonly patch: Patch | undefined;
}

interface Finding {
  readonly rows?: Query | undefined;
  /** The rows have the hash of all that is read, so they are just the changes that count. */
  readonly isNet?: boolean;
  readonly patch?: Patch | undefined;
}

async function inLog(situation: Situation, { watch, now }: Watched, version: string): Promise<Finding> {
  const { relation } = watch.scan;
  if (relation.kind !== "table") return {};
  const log =
    now.log ?? (hasChange(now.pending) ? undefined : await recallLog(situation, relation, wholeDigest(now.content)));
  const rows = log && changesSince(relation, log, version);
  const has = (columns: Watch["read"]): boolean => columns.every(({ name }) => findNamed(log?.columns ?? [], name));
  if (!rows || !has(watch.held)) return {};
  return has(watch.read) ? { rows: netted(watch, rows, (from) => hashIn(from, watch)), isNet: true } : { rows };
}

async function* inSeen(situation: Situation, { now }: Watched, seen: Seen, state: TableState): Planner<Finding> {
  const patch = yield* compareWithSeen(situation, seen, state, now);
  return patch ? { rows: changesInSeen(seen, patch), isNet: true, patch } : {};
}

export interface Sensing {
  /** What the table was built from, if it differs from a rebuild in nothing but its inputs. */
  readonly built: Provenance | undefined;
  /** Without it, an input is only found to have changed or not. */
  readonly findsRows: boolean;
  /** The reader's record keeps signatures. */
  readonly signs: boolean;
}

export async function* sense(
  situation: Situation,
  inputs: readonly Watched[],
  { built, findsRows, signs }: Sensing,
): Planner<Sensed[]> {
  const questions: Question[] = [];
  const asking = (question: Question): number => questions.push(question) - 1;
  const drafts = [];
  for (const each of inputs) {
    const { watch, now, seen, hasLog, canHash } = each;
    const { input, columns } = watch.scan;
    const [version, before] = [built?.inputs[input], built?.keyed?.signatures[input]];
    const isStale = version !== wholeDigest(now.content) || hasChange(now.pending);
    const state = version && seen ? await recallSeen(situation, seen) : undefined;
    const isSeen = state !== undefined && state.whole?.inputs[input] === version;
    const looks = isStale && findsRows && canHash && version !== undefined;
    const found: Finding =
      looks && hasLog
        ? await inLog(situation, each, version)
        : looks && seen && isSeen
          ? yield* inSeen(situation, each, seen, state)
          : {};
    // A dry run keeps no signature, so it needs one only to compare it.
    const isSigned =
      signs &&
      canHash &&
      watch.read.length < columns.length &&
      (!situation.flags.dryRun || (before !== undefined && !hasChange(now.pending)));
    const summary = found.rows && found.isNet ? asking(summaryOf(found.rows)) : undefined;
    const isKnown = before !== undefined && (!isStale || summary !== undefined);
    const measured = isSigned && !isKnown ? asking(signatureOf(watch)) : undefined;
    drafts.push({ ...each, ...found, before, isStale, isSeen, summary, measured });
  }
  const answers = (yield* ask(questions)) ?? [];

  return drafts.map(({ rows, isNet, before, summary, measured, patch, ...each }): Sensed => {
    const [net, all] = [summary, measured].map((at) => (at === undefined ? undefined : answers[at]));
    const carried = before && (each.isStale ? net && addFingerprints(before, asFingerprint(net)) : before);
    const signature = all ? asFingerprint(all) : carried;
    const isSame = !each.isStale || (net ? net[2] === 0n : before && signature && sameFingerprint(before, signature));
    const share = net ? Number(present(net[2])) / (2 * contentTotal(each.now.content).rows + 1) : rows ? 0 : 1;
    return { ...each, patch, signature, delta: isSame ? undefined : { rows: isNet && !net ? undefined : rows, share } };
  });
}

/** Brings `seen` up to the input. */
export const catchingUp = ({ seen, now, isSeen, isStale, patch }: Sensed): Plan =>
  seen && (isStale || !isSeen) ? remembering(seen, now.content, patch) : [];
