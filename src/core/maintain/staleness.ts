/** The one rule: a partition is stale when its provenance is no longer the one that it would be built from now. */

import { type Fingerprint, sameFingerprint } from "../fingerprint.js";
import { type Edge, edgesOf, readBy, type Unit } from "../plan/unit.js";
import type { Content } from "../state/content.js";
import { differingPartitions, fingerprintDigest, wholeDigest } from "../state/content.js";
import type { Provenance } from "../state/provenance.js";
import { ANY, foreign } from "../state/provenance.js";
import type { Log } from "../state/table.js";
import {
  contains,
  countPartitions,
  type Grain,
  type Instant,
  partitionAt,
  partitionsIn,
  type Window,
} from "../time.js";

/** What an input tells its readers has changed: these partitions, or everything. */
export type Change = ReadonlySet<Instant> | "all";

export const hasChange = (change: Change | undefined): boolean => change === "all" || (change?.size ?? 0) > 0;

export const changeBetween = (before: Content | undefined, after: Content): Change =>
  before && sameFingerprint(before.unplaced, after.unplaced) ? new Set(differingPartitions(before, after)) : "all";

export interface InputState {
  /** Its pages may be unread. */
  readonly content: Content;
  /** What this run changed. */
  readonly changed?: Change | undefined;
  /** In a dry run: what would be recomputed first, and so may change. */
  readonly pending?: Change | undefined;
  /** The log of its changed rows, if this run has added to that. */
  readonly log?: Log | undefined;
  /** Though it is a plain table, it is not kept by key, so its readers must find its changed rows themselves. */
  readonly keepsNoLog?: boolean | undefined;
}

export type Inputs = ReadonlyMap<string, InputState>;

/** With more partitions than this, a window is searched by its pages. */
const SHORT_WINDOW = 256;

export type Cause =
  | { readonly kind: "code" | "basis" | "foreign" | "asked" | "surplus" }
  | { readonly kind: "missing"; readonly dropped?: true }
  | { readonly kind: "volatile"; readonly says?: string }
  /** Its table goes to a new name. That alone computes nothing. */
  | { readonly kind: "moved"; readonly from: string; readonly to: string }
  /** "input": its rows changed. "upstream": it is itself stale. */
  | { readonly kind: "input" | "upstream"; readonly input: string };

export function causesAgainst(built: Provenance | undefined, now: Provenance): Cause[] {
  if (!built) return [{ kind: "missing" }];
  if (built.code === foreign.code) return [{ kind: "foreign" }];
  if (built.code !== now.code) return [{ kind: "code" }];
  const changed = Object.keys({ ...built.inputs, ...now.inputs }).filter(
    (input) => built.inputs[input] !== now.inputs[input] && (built.inputs[input] ?? built.inputs[ANY]) !== ANY,
  );
  if (changed.length === 0 && built.basis !== now.basis) return [{ kind: "basis" }];
  return changed.map((input) => ({ kind: "input", input }));
}

export const wholeDigests = (inputs: Inputs): Provenance["inputs"] =>
  Object.fromEntries([...inputs].map(([input, { content }]) => [input, wholeDigest(content)]));

export const waitingOn = (inputs: Inputs): Cause[] =>
  [...inputs].flatMap(([input, { pending }]) => (hasChange(pending) ? { kind: "upstream", input } : []));

/** The keys that lie in a window, found from whichever side is smaller. */
function keysIn(keys: ReadonlySet<Instant>, window: Window, grain: Grain): Instant[] {
  return countPartitions(window, grain) <= keys.size
    ? partitionsIn(window, grain).filter((start) => keys.has(start))
    : [...keys].filter((start) => contains(window, start));
}

function fingerprintsIn({ partitions }: Content, window: Window, grain: Grain): Fingerprint[] {
  return countPartitions(window, grain) <= SHORT_WINDOW
    ? partitionsIn(window, grain).flatMap((start) => partitions.get(start) ?? [])
    : partitions.within([window]).map(([, fingerprint]) => fingerprint);
}

/** What each partition of a unit has in its reach. It looks at `inputs` afresh each time, so an ordered model can read its own progress. */
export class InReach {
  readonly edges: readonly Edge[];
  private readonly terms = new WeakMap<Fingerprint, readonly [number, number]>();
  private readonly wholeDigests = new WeakMap<Content, string>();

  constructor(
    private readonly unit: Unit,
    private readonly inputs: Inputs,
  ) {
    this.edges = edgesOf(unit);
  }

  provenance(start: Instant): Provenance {
    const digests = this.edges.map((edge) => [edge.input, this.digestOf(edge, start)] as const);
    return { code: this.unit.code, inputs: Object.fromEntries(digests.filter(([, value]) => value !== "")) };
  }

  /** Empty for a fresh partition. `now` is its `provenance`. */
  causes(start: Instant, built: Provenance | undefined, now: Provenance): Cause[] {
    const own = causesAgainst(built, now);
    if (own.some(({ kind }) => kind !== "input")) return own;
    if (this.unit.analysis.readsPresent) return [...own, { kind: "volatile" }];
    const waiting = this.edges
      .filter((edge) => this.touches(edge, start, "pending"))
      .filter(({ input }) => !own.some((cause) => cause.kind === "input" && cause.input === input));
    return [...own, ...waiting.map(({ input }): Cause => ({ kind: "upstream", input }))];
  }

  /** Whether this run wrote, or would write, something that the partition reads. */
  isDisturbed(start: Instant): boolean {
    return this.edges.some((edge) => this.touches(edge, start, "changed") || this.touches(edge, start, "pending"));
  }

  private readWindows(edge: Edge, start: Instant): Window[] {
    return readBy(edge, [partitionAt(start, this.unit.clock.grain)]);
  }

  private touches(edge: Edge, start: Instant, which: "changed" | "pending"): boolean {
    const change = this.inputs.get(edge.input)?.[which];
    const grain = edge.clock?.grain;
    if (!change || change === "all" || change.size === 0 || !grain) return hasChange(change);
    return this.readWindows(edge, start).some((window) => keysIn(change, window, grain).length > 0);
  }

  /** A sum of one hash for each non-empty input partition in reach; "" when there is none. */
  private digestOf(edge: Edge, start: Instant): string {
    const content = this.inputs.get(edge.input)?.content;
    if (!content) return "";
    const grain = edge.clock?.grain;
    if (!grain) {
      const whole = this.wholeDigests.get(content) ?? wholeDigest(content);
      this.wholeDigests.set(content, whole);
      return whole;
    }
    const terms = this.readWindows(edge, start)
      .flatMap((window) => fingerprintsIn(content, window, grain))
      .map((fingerprint) => this.termOf(fingerprint));
    const sum = (half: 0 | 1): string =>
      terms
        .reduce((total, term) => (total + term[half]) % 2 ** 32, 0)
        .toString(16)
        .padStart(8, "0");
    return terms.length === 0 ? "" : sum(0) + sum(1);
  }

  // A row's hash covers its clock, so the term need not name the partition.
  private termOf(fingerprint: Fingerprint): readonly [number, number] {
    const known = this.terms.get(fingerprint);
    if (known) return known;
    const hex = fingerprintDigest(fingerprint);
    const term = [Number.parseInt(hex.slice(0, 8), 16), Number.parseInt(hex.slice(8), 16)] as const;
    this.terms.set(fingerprint, term);
    return term;
  }
}
