/** What a run checks before it believes a reach: the assumptions behind it, and that no row falls outside all partitions. */
import type { Reader } from "../../backends/backend.js";
import { type Diagnostic, failure } from "../../core/diagnostic.js";
import { derived, integer, selectAll } from "../../core/ir/build.js";
import type { Query } from "../../core/ir/nodes.js";
import { keepingNullClocks } from "../../core/plan/never-null.js";
import type { Inputs } from "../../core/plan/staleness.js";
import { edgesOf, type Unit } from "../../core/plan/unit.js";
import { readingItsTable, unfedQuery, unplacedQuery } from "../../core/plan/window-query.js";
import type { Assumption } from "../../core/reach/analysis.js";
import type { Instant, Window } from "../../core/time.js";

const SHOWN_CHARACTERS = 60;

const rowsText = (count: number): string => (count === 1 ? "1 row" : `${count} rows`);

/** A diagnostic that shows one offending row, if there is any. */
export async function breachOf(
  reader: Reader,
  assumption: Assumption,
  breaches: Query,
): Promise<Diagnostic | undefined> {
  const { columns, rows } = await reader.rows({ ...selectAll(derived(breaches, "breach")), limit: integer(1) });
  const values = rows[0]?.map((value, at) => `${columns[at]?.name} = ${value?.slice(0, SHOWN_CHARACTERS) ?? "NULL"}`);
  return (
    values && {
      code: "broken-assumption",
      span: assumption.span,
      message: `The reach rests on an assumption that the data breaks: ${assumption.says}\nOffending row: ${values.join(", ")}`,
      help: "Mend such rows or filter them out upstream, or state the real bound in the SQL so that nothing is assumed.",
    }
  );
}

export async function checkAssumptions(
  reader: Reader,
  unit: Unit,
  windows: readonly Window[],
  exists: boolean,
): Promise<void> {
  for (const assumption of unit.analysis.assumptions) {
    const breaches = assumption.checkedOnRun ? assumption.breaches?.(windows) : undefined;
    const breach = breaches && (await breachOf(reader, assumption, readingItsTable(unit, breaches, exists)));
    if (breach) throw failure(breach);
  }
}

/** Runs the whole query, so it is called only where there is reason to suspect such rows. */
export async function refuseNullPartitions(reader: Reader, unit: Unit, exists: boolean): Promise<void> {
  const { unplaced } = await reader.fingerprint(readingItsTable(unit, unplacedQuery(unit), exists), {
    countOnly: true,
  });
  if (unplaced.rows === 0) return;
  const { column } = unit.clock;
  throw failure({
    code: "null-partition",
    span: unit.span,
    message: `${unit.name} gives ${rowsText(unplaced.rows)} whose ${column} is NULL, and such a row belongs to no partition.`,
    help: `Add \`WHERE ${column} IS NOT NULL\` to leave them out on purpose, or give them a date upstream with COALESCE.`,
  });
}

/** No window reads an input row without a time, which is harmless only where the query itself drops such rows. */
async function checkUnplacedInputs(reader: Reader, unit: Unit, inputs: Inputs, exists: boolean): Promise<void> {
  const unplacedIn = (input: string): number =>
    input === unit.name ? 0 : (inputs.get(input)?.content.unplaced.rows ?? 0);
  const suspects = new Set(
    edgesOf(unit).flatMap(({ input, reaches }) => (reaches.length > 0 && unplacedIn(input) > 0 ? input : [])),
  );
  const scan = suspects.size > 0 ? keepingNullClocks(unit.query).find(({ input }) => suspects.has(input)) : undefined;
  if (!scan) return;
  await refuseNullPartitions(reader, unit, exists);
  throw failure({
    code: "null-partition",
    span: scan.span,
    message: `${scan.input} has ${rowsText(unplacedIn(scan.input))} whose ${scan.clock?.column} is NULL or no time, and no partition of ${unit.name} would read such a row.`,
    help: `Add \`WHERE ${scan.clock?.column} IS NOT NULL\` here to leave them out on purpose, or give them a time upstream.`,
  });
}

/** Stops at rows that no partition would hold, and gives the partitions that have rows without any clocked input. */
export async function surveyUnit(reader: Reader, unit: Unit, inputs: Inputs, exists: boolean): Promise<Instant[]> {
  await checkUnplacedInputs(reader, unit, inputs, exists);
  if (unit.analysis.anchored) return [];
  const unfed = await reader.fingerprint(readingItsTable(unit, unfedQuery(unit), exists), {
    clock: unit.clock,
    countOnly: true,
  });
  if (unfed.unplaced.rows > 0) await refuseNullPartitions(reader, unit, exists);
  return [...unfed.partitions.keys()];
}
