/** What the solver concludes, as plain data that can be stored, and the analysis that follows from it. */

import { filteredScans } from "../algebra/pushdown.js";
import { and, columnNamed, derived, or, selectAll } from "../ir/build.js";
import { inWindows, timeUnder } from "../ir/clock.js";
import type { Query, Scan } from "../ir/nodes.js";
import { mapScans } from "../ir/walk.js";
import { type Clock, mergeWindows, type Window } from "../time.js";
import type { Analysis, Assumption, Check, Subject } from "./analysis.js";
import { inOtherPartitions, type KeyedRows, scatteredKeys } from "./breaches.js";
import { changedBySplitting } from "./overrides.js";
import { type ProvedRule, reachUnder } from "./windows.js";

export interface Read {
  readonly scan: Scan;
  /** Absent when the input is read whole. */
  readonly bound?: (ProvedRule & { readonly clock: Clock }) | undefined;
}

export interface Assumed extends Pick<Assumption, "kind" | "says" | "span"> {
  /** It says that this output column lies in its row's partition. */
  readonly output?: string | undefined;
  /** The input rows that break it, over all history. */
  readonly breaches?: Query | undefined;
  /** For one about keys: the rows that it speaks of. */
  readonly keyed?: KeyedRows | undefined;
  /** It says that a construct sees only one partition. */
  readonly isOverride?: boolean | undefined;
}

export interface Conclusions extends Omit<Analysis, "references" | "assumptions" | "narrow"> {
  readonly references: readonly Read[];
  readonly assumptions: readonly Assumed[];
}

/** The scans of `conclusions` are the very objects of `query`. */
export function analysisOf(subject: Subject, conclusions: Conclusions): Analysis {
  const { name, query, clock } = subject;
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

  function misplacedOutputs(output: string, own: Clock, windows: readonly Window[] | undefined): Query {
    const rows = derived(narrow(windows), name.split(".").at(-1) ?? "model");
    const [time, partition] = [columnNamed(rows, output), columnNamed(rows, own.column)];
    const isWanted = windows ? [or([inWindows(time, windows, own), inWindows(partition, windows, own)])] : [];
    return selectAll(
      rows,
      and([...isWanted, inOtherPartitions(timeUnder(time, own), timeUnder(partition, own), own.grain)]),
    );
  }

  /** Rows of inputs, limited to those that the windows read through any reference. */
  const readBy = (rows: Query, windows: readonly Window[]): Query =>
    mapScans(rows, (scan) => narrowed(scan, ({ input }) => input === scan.input, windows));

  /** Rows of inputs, without those that the model's filters drop. That takes more columns, so it is done last. */
  function kept(rows: Query): Query {
    const filtered = filteredScans(query);
    return mapScans(rows, (scan) => {
      const readers = filtered.filter((each) => each.scan.columns === scan.columns);
      const passing = selectAll(scan, or(readers.map(({ conditions }) => and(conditions))));
      return readers.length > 0 ? { ...derived(passing, scan.alias), columns: scan.columns } : scan;
    });
  }

  function checkOf({ output, breaches, keyed, isOverride }: Assumed): Check | undefined {
    if (!clock) return undefined;
    if (output !== undefined) return { queries: (windows) => [misplacedOutputs(output, clock, windows)] };
    if (!keyed && !isOverride) return breaches && { queries: (windows) => [readBy(breaches, windows)] };
    return {
      queries: (windows) => [
        ...(keyed ? [scatteredKeys(keyed, readBy(keyed.rows, windows))] : []),
        // A construct may see other partitions to no effect, and only the whole query can tell.
        ...(isOverride ? [changedBySplitting(subject, clock, narrow, windows)] : []),
        ...(keyed && !isOverride
          ? [scatteredKeys({ ...keyed, rows: kept(keyed.rows) }, kept(readBy(keyed.rows, windows)))]
          : []),
      ],
      everywhere: keyed && (() => scatteredKeys(keyed)),
    };
  }

  const assumptions = conclusions.assumptions.map((each): Assumption => {
    const { kind, says, span, output, breaches } = each;
    const rows = output !== undefined && clock ? () => misplacedOutputs(output, clock, undefined) : undefined;
    return { kind, says, span, breaches: rows ?? (breaches && (() => breaches)), check: checkOf(each) };
  });
  return { ...conclusions, references, assumptions, narrow };
}
