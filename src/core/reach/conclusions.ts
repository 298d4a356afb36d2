/** What the solver concludes, as plain data that can be stored, and the analysis that follows from it. */
import { and, columnNamed, derived, inWindows, or, selectAll } from "../ir/build.js";
import type { Query, Scan } from "../ir/nodes.js";
import { mapScans } from "../ir/walk.js";
import { type Clock, mergeWindows, type Window } from "../time.js";
import type { Analysis, Assumption, Subject } from "./analysis.js";
import { inOtherPartitions } from "./breaches.js";
import { type ProvedRule, reachUnder } from "./windows.js";

export interface Read {
  readonly scan: Scan;
  /** Absent when the input is read whole. */
  readonly bound?: (ProvedRule & { readonly clock: Clock }) | undefined;
}

export interface Assumed extends Omit<Assumption, "breaches"> {
  /** It says that this output column lies in its row's partition. */
  readonly output?: string | undefined;
  /** The input rows that break it, over all history. */
  readonly breaches?: Query | undefined;
}

export interface Conclusions extends Omit<Analysis, "references" | "assumptions" | "narrow"> {
  readonly references: readonly Read[];
  readonly assumptions: readonly Assumed[];
}

/** The scans of `conclusions` are the very objects of `query`. */
export function analysisOf({ name, query, clock }: Subject, conclusions: Conclusions): Analysis {
  const references = conclusions.references.map(({ scan, bound }) => ({
    scan,
    bound,
    reach: bound && reachUnder(bound),
  }));

  /** Limits a scan to what these output windows read through the chosen references, unless one reads everything. */
  function narrowed(scan: Scan, among: (other: Scan) => boolean, windows: readonly Window[] | undefined): Scan {
    const chosen = references.filter((reference) => among(reference.scan));
    const [first] = chosen;
    if (!windows || !first?.bound || chosen.some(({ reach }) => !reach)) return scan;
    const within = mergeWindows(chosen.flatMap(({ reach }) => (reach ? windows.map(reach.reads) : [])));
    return { ...scan, clock: first.bound.clock, within };
  }

  const narrow = (windows?: readonly Window[]): Query =>
    mapScans(query, (scan) => narrowed(scan, (other) => other === scan, windows));

  function misplacedOutputs(output: string, { column, grain }: Clock, windows: readonly Window[] | undefined): Query {
    const rows = derived(narrow(windows), name.split(".").at(-1) ?? "model");
    const [time, partition] = [columnNamed(rows, output), columnNamed(rows, column)];
    const isWanted = windows ? [or([inWindows(time, windows), inWindows(partition, windows)])] : [];
    return selectAll(rows, and([...isWanted, inOtherPartitions(time, partition, grain)]));
  }

  function checkOf({ output, breaches }: Assumed): Assumption["breaches"] {
    if (output !== undefined && clock) return (windows) => misplacedOutputs(output, clock, windows);
    return (
      breaches &&
      ((windows) => mapScans(breaches, (scan) => narrowed(scan, ({ input }) => input === scan.input, windows)))
    );
  }

  const assumptions = conclusions.assumptions.map((each) => ({ ...each, breaches: checkOf(each) }));
  return { ...conclusions, references, assumptions, narrow };
}
