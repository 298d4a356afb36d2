/** What a model reads of one input, and what a change in that input is to it. */
import type { Fingerprint } from "../../fingerprint.js";
import { heldType } from "../../held-types.js";
import { bindColumns, cast, columnNamed, compare, integer, outputsOf } from "../../ir/build.js";
import { asItem, countOf, select, sumOf } from "../../ir/compose.js";
import type { Expr, FromItem, Query, Scan } from "../../ir/nodes.js";
import { rowHash } from "../../ir/row-hash.js";
import { scansOf } from "../../ir/walk.js";
import { columnsRead } from "../../links/layout.js";
import { type Break, columnsOfLink } from "../../links/links.js";
import { breaksOf, isStageInput, type Stages } from "../../links/stages.js";
import type { Abilities } from "../../model/abilities.js";
import { type Field, findNamed, isNested, typeText } from "../../types.js";
import { COUNT, weightedSum } from "./difference.js";
import type { Question } from "./numbers.js";

export interface Watch {
  readonly scan: Scan;
  /** The columns that the model reads, by name. A change in any other is none to it. */
  readonly read: readonly Field[];
  /** Those of them that its links read in a changed row. */
  readonly held: readonly Field[];
  /** Some reference to it has a link. */
  readonly isLinked: boolean;
}

/** Spark's hash flattens a nested value, so that two may share one. */
export const canHash = ({ dialect }: Abilities, columns: readonly Field[]): boolean =>
  dialect === "duckdb" || !columns.some(({ type }) => isNested(heldType(type)) || type.kind === "OTHER");

/** A patch takes its rows through an aggregate, in which DuckDB rewrites a -0.0 that is nested. */
export const canCompare = (abilities: Abilities, columns: readonly Field[]): boolean =>
  canHash(abilities, columns) &&
  !columns.some(
    ({ type }) =>
      (isNested(type) || type.kind === "OTHER") && /\b(FLOAT|DOUBLE|INTERVAL|UNION|VARIANT)\b/.test(typeText(type)),
  );

/** By the input's name. */
export function watchesOf(stages: Stages): Watch[] {
  const reads = columnsRead(stages.map(({ query }) => query));
  const scans = new Map(stages.flatMap(({ query }) => scansOf(query)).map((scan) => [scan.input, scan]));
  const links = stages.flatMap((stage) => stage.links);
  return [...scans.values()]
    .filter(({ input }) => !isStageInput(input))
    .sort((a, b) => (a.input < b.input ? -1 : 1))
    .map((scan) => {
      const own = links.filter((link) => link.scan.input === scan.input);
      const [read = [], linked] = [reads.get(scan.input), own.flatMap(columnsOfLink)];
      const byName = read.toSorted((a, b) => (a.name < b.name ? -1 : 1));
      return { scan, read: byName, held: read.filter(({ name }) => findNamed(linked, name)), isLinked: own.length > 0 };
    });
}

export const uncomparable = "this target cannot compare its nested values";

/** Where no change can be followed on this target: the breaks of the SQL, and those of the values that it reads or gives. */
export function breaksOn(abilities: Abilities, stages: Stages): Break[] {
  const blind = stages.find(({ query }) => !canCompare(abilities, outputsOf(query)));
  const lost = watchesOf(stages).filter(({ read }) => blind || !canHash(abilities, read));
  return [
    ...breaksOf(stages),
    ...lost.map(({ scan }) => ({ scan, span: (blind?.query ?? scan).span, says: uncomparable })),
  ];
}

export const readsAll = ({ scan, read }: Watch): boolean => read.length === scan.columns.length;

export const wholeScan = ({ scan }: Watch): Scan => ({
  ...scan,
  columns: bindColumns(scan.columns),
  within: undefined,
});

/** Of the columns that are read. */
export const hashIn = (from: FromItem, { read }: Watch): Expr =>
  rowHash(read.map(({ name }) => columnNamed(from, name)));

/** The count and the sum of `hashIn` over all of the input: it changes only if the model's rows may. */
export function signatureOf(watch: Watch): Question {
  const from = wholeScan(watch);
  return { from, values: [countOf(), sumOf(hashIn(from, watch))] };
}

export const asFingerprint = ([rows = 0n, hash = 0n]: readonly bigint[]): Fingerprint => ({
  rows: Number(rows),
  hash: String(hash),
});

/** Of changes with a `COUNT`: what they add to the signature. */
export function signatureOfChanges(watch: Watch, changes: Query): Question {
  const from = asItem(changes, "_changes");
  const count = columnNamed(from, COUNT);
  return { from, values: [sumOf(count), weightedSum(count, hashIn(from, watch))] };
}

/** The `held` columns of those of them that do not cancel out in the columns that are read. */
export function netted(watch: Watch, changes: Query): Query {
  const from = asItem(changes, "_changes");
  const [hash, count] = [hashIn(from, watch), sumOf(columnNamed(from, COUNT))];
  const values = watch.held.map(({ name }) => ({ name, expr: columnNamed(from, name) }));
  const group = { keys: [...values.map(({ expr }) => expr), hash] };
  return select([...values, { name: COUNT, expr: count }], from, {
    group,
    having: compare("<>", count, cast(integer(0), count.type)),
  });
}
