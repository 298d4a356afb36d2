/** Other tools' inputs seldom declare a clock, so each is given a time column by which its reads can be bounded. */

import { lineageOf } from "../../../core/algebra/lineage.js";
import type { Diagnostic } from "../../../core/diagnostic.js";
import { ref } from "../../../core/ir/build.js";
import type { Column, Scan } from "../../../core/ir/nodes.js";
import { columnsAmong, mapScans, scansOf, subexpressions } from "../../../core/ir/walk.js";
import type { Analysis, Subject } from "../../../core/reach/analysis.js";
import { analyze } from "../../../core/reach/analyze.js";
import { sitesIn } from "../../../core/reach/sites.js";
import type { Clock } from "../../../core/time.js";
import { findNamed, isTemporal } from "../../../core/types.js";
import { finestGrain, type IntervalFilter } from "./interval-filters.js";

export interface Clocked {
  /** An input that no clock bounds is read whole. */
  readonly analysis: Analysis;
  /** Why an input that the SQL filters to the run's interval cannot be bounded. */
  readonly unbounded: readonly Diagnostic[];
}

function analyzeWith(subject: Subject, clockOf: (input: string) => Clock | undefined): Analysis {
  return analyze({ ...subject, query: mapScans(subject.query, (scan) => ({ ...scan, clock: clockOf(scan.input) })) });
}

const bounds = ({ references }: Analysis, input: string): boolean =>
  references.every(({ scan, reach }) => scan.input !== input || reach);

const asClock = (column: Column): Clock => ({ column: column.name, grain: finestGrain(column) });

/** `declared` names an input's own time column, where it has one. */
export function withInputClocks(
  subject: Subject,
  filters: readonly IntervalFilter[],
  declared: (input: string) => string | undefined,
): Clocked {
  const lineage = lineageOf(subject.query);
  const sites = filters.map(({ column }) => ref(column)).flatMap(sitesIn(lineage));
  const filteredIn = (input: string): Column[] =>
    sites
      .filter(({ scan }) => scan.input === input)
      .flatMap(({ expr }) => columnsAmong(subexpressions(expr)))
      .filter(({ type }) => isTemporal(type));
  const candidatesOf = ({ input, columns }: Scan): Column[] => {
    const own = findNamed(columns, declared(input) ?? "");
    const times = columns.filter((column) => isTemporal(column.type) && lineage.used.has(column));
    return filteredIn(input).length > 0 ? filteredIn(input) : [...(own ? [own] : []), ...times];
  };

  const clocks = new Map<string, Clock>();
  const unbounded: Diagnostic[] = [];
  for (const scan of scansOf(subject.query)) {
    for (const clock of candidatesOf(scan).map(asClock)) {
      if (clocks.has(scan.input)) break;
      const analysis = analyzeWith(subject, (input) => (input === scan.input ? clock : undefined));
      if (bounds(analysis, scan.input)) clocks.set(scan.input, clock);
      else if (filteredIn(scan.input).length > 0) unbounded.push(...analysis.refusals);
    }
  }
  return { analysis: analyzeWith(subject, (input) => clocks.get(input)), unbounded };
}
