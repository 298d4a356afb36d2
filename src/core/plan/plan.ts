/** A Plan is what a maintainer decides and the executor runs, or prints: plain data, with no branch and no loop. */
import type { Diagnostic, Span } from "../diagnostic.js";
import type { Fingerprints } from "../fingerprint.js";
import { outputsOf, scan, selectAll } from "../ir/build.js";
import type { Query } from "../ir/nodes.js";
import type { TableName } from "../relation.js";
import { tableName } from "../relation.js";
import type { TextResult } from "../result.js";
import type { TableState } from "../state/table.js";
import type { Clock, Window } from "../time.js";
import type { Write } from "./write.js";

/** The steps up to each `commit` are one transaction. */
export type Plan = readonly Step[];

/** `span` is the SQL to blame if the engine refuses the step. */
export type Step = Action & { readonly span?: Span | undefined };

type Action =
  /** Runs a query once. Until the commit, `stagedRows` of that name read its rows. A `local` one runs on this machine. */
  | { readonly kind: "stage"; readonly name: string; readonly query: Query; readonly local?: boolean }
  | { readonly kind: "write"; readonly write: Write }
  /** Statements of the user's, such as a hook. One that `stands` is not undone with the rest. */
  | {
      readonly kind: "script";
      readonly sql: string;
      readonly stands?: boolean;
      /** Of a native model's hook: what a message calls it. */
      readonly hook?: string;
    }
  /** A query that should give no rows. A dry run takes it that it does not. */
  | { readonly kind: "check"; readonly says: string; readonly query: Query }
  /** These two ask what the next Plan depends on. */
  | { readonly kind: "read"; readonly query: Query }
  | {
      readonly kind: "measure";
      readonly query: Query;
      readonly clock?: Clock | undefined;
      readonly countOnly?: boolean;
    }
  /** Stores a table's state, with new fingerprints for the rows that were `rewritten`. */
  | {
      readonly kind: "record";
      readonly table: TableName;
      readonly state: TableState;
      readonly rewritten?: readonly Window[] | "all" | undefined;
    }
  /** Stores a short record. One that names a `table` is trusted while that stays as it is. */
  | {
      readonly kind: "remember";
      readonly key: string;
      readonly document: string;
      readonly table?: TableName;
      /** The rest of the run reads it, and not the one that it replaces. */
      readonly isForReaders?: boolean;
    }
  | { readonly kind: "forget"; readonly key: string }
  /** `chunk` are the partitions that it completes. */
  | { readonly kind: "commit"; readonly chunk?: readonly Window[] }
  | { readonly kind: "progress"; readonly index: number; readonly count: number; readonly windows: readonly Window[] }
  /** For the user: in the log, among the warnings, and above the printed statements. */
  | { readonly kind: "note"; readonly message: string }
  | { readonly kind: "warn"; readonly warning: Diagnostic }
  | { readonly kind: "comment"; readonly text: string };

/** What a Plan's steps found. A dry run may leave a question open. */
export interface Answer {
  readonly rows?: TextResult;
  readonly fingerprints?: Fingerprints;
  /** What `record` stored. */
  readonly state?: TableState;
  /** Nothing was written, so the new fingerprints in `state` are made up. They differ from all others. */
  readonly isRehearsed?: boolean;
}

/** Gives Plans one after another. The executor asks for each with the answer to the one before. */
export type Planner<Result> = AsyncGenerator<Plan, Result, Answer>;

export const commit: Step = { kind: "commit" };

export const writing = (writes: readonly Write[], span?: Span): Step[] =>
  writes.map((write) => ({ kind: "write", write, span }));

export const scripts = (statements: readonly string[] = []): Step[] =>
  statements.map((sql) => ({ kind: "script", sql }));

/** No stored table has this name. */
export const stagedTable = (name: string): TableName => ({ ...tableName("", name), catalog: "staged" });

export const stagedRows = (name: string, query: Query): Query => selectAll(scan(stagedTable(name), outputsOf(query)));

export async function* stage(name: string, query: Query): Planner<Query> {
  yield [{ kind: "stage", name, query }];
  return stagedRows(name, query);
}

/** The offending rows. */
export async function* check(says: string, query: Query): Planner<TextResult> {
  return (yield [{ kind: "check", says, query }]).rows ?? { columns: [], rows: [] };
}

export async function* read(query: Query): Planner<TextResult | undefined> {
  return (yield [{ kind: "read", query }]).rows;
}

export async function* measure(
  query: Query,
  options: { readonly clock?: Clock | undefined; readonly countOnly?: boolean } = {},
): Planner<Fingerprints | undefined> {
  return (yield [{ kind: "measure", query, ...options }]).fingerprints;
}

/** A Plan that is known whole. */
export async function* just(plan: Plan): Planner<Answer> {
  return yield plan;
}

/** The same Plans, with this SQL to blame for whatever fails in them. */
export async function* blaming<Result>(span: Span, planner: Planner<Result>): Planner<Result> {
  let next = await planner.next();
  while (!next.done) next = await planner.next(yield next.value.map((step) => ({ ...step, span })));
  return next.value;
}

/** The same Plans, with what `more` gives before each step. It is also given the steps since the last commit. */
export async function* interleaving<Result>(
  planner: Planner<Result>,
  more: (step: Step, earlier: Plan) => Planner<unknown> | undefined,
): Planner<Result> {
  const earlier: Step[] = [];
  let next = await planner.next();
  while (!next.done) {
    const answer: Answer = {};
    for (const step of next.value) {
      const inserted = more(step, earlier);
      if (inserted) yield* inserted;
      Object.assign(answer, yield [step]);
      if (step.kind === "commit") earlier.length = 0;
      else earlier.push(step);
    }
    next = await planner.next(answer);
  }
  return next.value;
}
