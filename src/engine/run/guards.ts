/** What a run checks before it believes a reach: the assumptions behind it, and that no row falls outside all partitions. */
import type { Reader } from "../../backends/backend.js";
import { yearOne, yearTenThousand } from "../../backends/fingerprints.js";
import { keepingNullClocks } from "../../core/algebra/never-null.js";
import { filteredScans } from "../../core/algebra/pushdown.js";
import { type Diagnostic, failure } from "../../core/diagnostic.js";
import { and, columnNamed, conform, derived, integer, isNull, not, selectAll } from "../../core/ir/build.js";
import type { Query } from "../../core/ir/nodes.js";
import { lazy } from "../../core/lazy.js";
import type { Inputs } from "../../core/plan/staleness.js";
import { edgesOf, type Unit } from "../../core/plan/unit.js";
import { atHour24, readingItsTable, unfedQuery, untimedQuery, windowQuery } from "../../core/plan/window-query.js";
import type { Assumption } from "../../core/reach/analysis.js";
import type { Clock, Instant, Window } from "../../core/time.js";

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

/** For each assumption that a run has begun to check: whether it is known to hold in all of history. */
const settled = new WeakMap<Unit, Map<Assumption, boolean | undefined>>();

async function checkAssumption(
  reader: Reader,
  unit: Unit,
  assumption: Assumption,
  windows: readonly Window[],
  exists: boolean,
): Promise<void> {
  const { check } = assumption;
  const breachIn = (rows: Query): Promise<Diagnostic | undefined> =>
    breachOf(reader, assumption, readingItsTable(unit, rows, exists));
  const known = settled.get(unit) ?? new Map<Assumption, boolean | undefined>();
  settled.set(unit, known);
  // From the second chunk on, one pass over all of history is cheaper than one for each chunk.
  if (!known.has(assumption)) known.set(assumption, undefined);
  else if (check?.everywhere && known.get(assumption) === undefined)
    known.set(assumption, !(await breachIn(check.everywhere())));
  if (!check || known.get(assumption)) return;

  let breach: Diagnostic | undefined;
  for (const rows of check.queries(windows)) {
    breach = await breachIn(rows);
    if (!breach) return;
  }
  if (breach) throw failure(breach);
}

/** Before these windows are written. */
export async function checkAssumptions(
  reader: Reader,
  unit: Unit,
  windows: readonly Window[],
  exists: boolean,
): Promise<void> {
  for (const assumption of unit.analysis.assumptions) await checkAssumption(reader, unit, assumption, windows, exists);
  // A reach can lead from the last day of the year 9999 to the next.
  const beyond = windows.filter(({ start, end }) => start < yearOne || end > yearTenThousand);
  if (beyond.length === 0) return;
  const rows = readingItsTable(unit, windowQuery(unit, beyond, false), exists);
  if ((await unplacedIn(reader, rows, unit.clock)) > 0) await refuseNullPartitions(reader, unit, exists);
}

const unplacedIn = async (reader: Reader, rows: Query, clock?: Clock): Promise<number> =>
  (await reader.fingerprint(rows, { clock, countOnly: true })).unplaced.rows;

const NO_TIME = "no time of the years 1 to 9999";
const inRange = (column: string): string => `TRY_CAST(${column} AS DATE) BETWEEN '0001-01-01' AND '9999-12-31'`;

/** A partition's narrowed read would miss such a row. */
export async function refuseHour24(reader: Reader, unit: Unit, exists: boolean): Promise<void> {
  if (!unit.analysis.castsTextClock) return;
  for (const { scan, conditions } of filteredScans(unit.query)) {
    const { input, clock, span } = scan;
    const isOdd = atHour24(scan);
    if (!clock || !isOdd) continue;
    const count = await unplacedIn(reader, readingItsTable(unit, selectAll(scan, and([...conditions, isOdd])), exists));
    if (count === 0) continue;
    throw failure({
      code: "null-partition",
      span,
      message: `${input} has ${rowsText(count)} whose ${clock.column} is text at hour 24, which is one day as a DATE and the next as a TIMESTAMP, so no partition of ${unit.name} would hold it.`,
      help: `Write \`CAST(CAST(${clock.column} AS TIMESTAMP) AS DATE)\` to count it in the next day, or mend such times upstream.`,
    });
  }
}

/** Stops at rows that fit no partition. It runs the whole query, so it is called only where such rows are suspected. */
export async function refuseNullPartitions(reader: Reader, unit: Unit, exists: boolean): Promise<void> {
  const { name, span, query, columns, clock } = unit;
  const { column } = clock;
  const unplaced = await unplacedIn(reader, readingItsTable(unit, conform(query, columns), exists), clock);
  if (unplaced === 0) return;
  const untimed = await unplacedIn(reader, readingItsTable(unit, untimedQuery(unit), exists));
  const [count, what, filter, mend] =
    untimed > 0
      ? [untimed, "NULL", `${column} IS NOT NULL`, "give them a date upstream with COALESCE"]
      : [unplaced, `${NO_TIME}, such as infinity`, inRange(column), "mend their times upstream"];
  throw failure({
    code: "null-partition",
    span,
    message: `${name} gives ${rowsText(count)} whose ${column} is ${what}, and such a row belongs to no partition.`,
    help: `Add \`WHERE ${filter}\` to leave them out on purpose, or ${mend}.`,
  });
}

/** No window reads an input row that is in no partition, which is harmless only where the query itself drops it. */
async function checkUnplacedInputs(reader: Reader, unit: Unit, inputs: Inputs, exists: boolean): Promise<void> {
  const hasUnplaced = (input: string): boolean =>
    input !== unit.name && (inputs.get(input)?.content.unplaced.rows ?? 0) > 0;
  const suspects = edgesOf(unit).flatMap(({ input, reaches }) =>
    reaches.length > 0 && hasUnplaced(input) ? input : [],
  );
  if (suspects.length === 0) return;
  const keepingNull = keepingNullClocks(unit.query);
  const refuse = lazy(() => refuseNullPartitions(reader, unit, exists));
  for (const { scan, conditions } of filteredScans(unit.query)) {
    const { input, clock, span } = scan;
    if (!clock || !suspects.includes(input)) continue;
    const keepsNull = keepingNull.includes(scan);
    const timed = keepsNull ? [] : [not(isNull(columnNamed(scan, clock.column)))];
    const count = await unplacedIn(reader, selectAll(scan, and([...conditions, ...timed])), clock);
    if (count === 0) continue;
    // A time beyond all partitions reaches only rows that are beyond them too. Of NULL, the reach says nothing.
    await refuse();
    if (!keepsNull) continue;
    throw failure({
      code: "null-partition",
      span,
      message: `${input} has ${rowsText(count)} whose ${clock.column} is NULL or ${NO_TIME}, and no partition of ${unit.name} would read such a row.`,
      help: `Add \`WHERE ${inRange(clock.column)}\` here to leave them out on purpose, or give them a time upstream.`,
    });
  }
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
