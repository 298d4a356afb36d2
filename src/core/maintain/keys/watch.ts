/** What a model reads of one input, and what a change in that input is to it. */
import type { Fingerprint } from "../../fingerprint.js";
import { heldType } from "../../held-types.js";
import { bindColumns, call, cast, columnNamed, compare, derived, integer } from "../../ir/build.js";
import { aggregate, countOf, select, sumOf } from "../../ir/compose.js";
import type { Expr, FromItem, Query, Scan } from "../../ir/nodes.js";
import { rowHash } from "../../ir/row-hash.js";
import { scansOf } from "../../ir/walk.js";
import { columnsRead } from "../../links/layout.js";
import { columnsOfLink } from "../../links/links.js";
import { isStageInput, type Stages } from "../../links/stages.js";
import type { Abilities } from "../../model/abilities.js";
import { type Field, findNamed, isNested, types } from "../../types.js";
import { COUNT, HASH } from "./difference.js";
import type { Question } from "./numbers.js";

export interface Watch {
  readonly scan: Scan;
  /** The columns that the model reads. A change in any other is none to it. */
  readonly read: readonly Field[];
  /** Those of them that its links read in a changed row. */
  readonly held: readonly Field[];
  /** Some reference to it has a link. */
  readonly isLinked: boolean;
}

/** Spark's hash flattens a nested value, so that two may share one. */
export const canHash = ({ dialect }: Abilities, columns: readonly Field[]): boolean =>
  dialect === "duckdb" || !columns.some(({ type }) => isNested(heldType(type)));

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
      return { scan, read, held: read.filter(({ name }) => findNamed(linked, name)), isLinked: own.length > 0 };
    });
}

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

/** Of changes with a `COUNT`: those that do not cancel out in the columns that are read. They keep the `held` ones. */
export function netted({ held }: Watch, changes: Query, hashOf: (from: FromItem) => Expr): Query {
  const from = derived(changes, "_changes");
  const [hash, count] = [hashOf(from), cast(sumOf(columnNamed(from, COUNT)), types.BIGINT)];
  const values = held.map(({ name, type }) => ({
    name,
    expr: aggregate("any_value", [columnNamed(from, name)], type),
  }));
  const items = [...values, { name: HASH, expr: hash }, { name: COUNT, expr: count }];
  return select(items, from, { group: { keys: [hash] }, having: compare("<>", count, cast(integer(0), types.BIGINT)) });
}

/** Of `netted` changes: what they add to the signature, and how many they are. */
export function summaryOf(changes: Query): Question {
  const from = derived(changes, "_net");
  const [count, hash] = [COUNT, HASH].map((name) => cast(columnNamed(from, name), types.HUGEINT));
  const weighted = call("*", [count ?? [], hash ?? []].flat(), types.HUGEINT);
  return { from, values: [sumOf(columnNamed(from, COUNT)), sumOf(weighted), countOf()] };
}
