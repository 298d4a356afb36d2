import type { Span } from "../diagnostic.js";
import type { Query } from "../ir/nodes.js";
import type { Analysis, Reach } from "../reach/analysis.js";
import type { TableName } from "../relation.js";
import { type Clock, mergeWindows, type Window } from "../time.js";
import type { Field } from "../types.js";

/** A table that is built partition by partition: a partition-grain model, or the partials of a key-grain one. */
export interface Unit {
  readonly name: string;
  readonly span: Span;
  readonly table: TableName;
  readonly clock: Clock;
  readonly columns: readonly Field[];
  readonly code: string;
  /** Over all of history. */
  readonly query: Query;
  readonly analysis: Analysis;
  /** Inputs whose changes dirty nothing. */
  readonly ignored: readonly string[];
}

/** All that a unit reads of one input. */
export interface Edge {
  readonly input: string;
  /** Of the input, when every reference to it is bounded. */
  readonly clock?: Clock | undefined;
  /** Of the bounded references. */
  readonly reaches: readonly Reach[];
}

export function edgesOf({ analysis, ignored }: Pick<Unit, "analysis" | "ignored">): Edge[] {
  const inputs = new Set(analysis.references.map(({ scan }) => scan.input));
  return [...inputs].flatMap((input) => {
    const references = analysis.references.filter(({ scan }) => scan.input === input);
    const reaches = references.flatMap(({ reach }) => reach ?? []);
    if (reaches.length === 0 && ignored.includes(input)) return [];
    return { input, reaches, clock: reaches.length === references.length ? references[0]?.scan.clock : undefined };
  });
}

export const readBy = ({ reaches }: Edge, output: readonly Window[]): Window[] =>
  mergeWindows(reaches.flatMap((reach) => output.map((window) => reach.reads(window))));

export const dirtiedBy = (
  { reaches }: { readonly reaches: readonly Pick<Reach, "dirties">[] },
  input: readonly Window[],
): Window[] => mergeWindows(reaches.flatMap((reach) => input.map((window) => reach.dirties(window))));
