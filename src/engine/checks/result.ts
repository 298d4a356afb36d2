/** How a data check or a test came out. */
import { type Diagnostic, IngotError, isError, placedOr, type Span } from "../../core/diagnostic.js";
import type { Ending } from "../../core/model/artifacts.js";
import type { TextResult } from "../../core/result.js";
import type { Instant } from "../../core/time.js";
import type { RowDiff } from "../rows/row-diff.js";
import type { Workspace } from "../workspace.js";

export interface Finding {
  /** "error": it could not be evaluated. "skipped": something that it reads failed, or is not built. */
  readonly status: "passed" | "warned" | "failed" | "error" | "skipped";
  readonly diagnostics?: readonly Diagnostic[];
  /** Of a check: how many rows offend, and the first of them. */
  readonly failures?: number;
  readonly sample?: TextResult;
  /** Of a test: the expected rows on the left, the actual ones on the right. */
  readonly diff?: RowDiff;
  /** Of an incremental test: what arrived, in order. */
  readonly arrivals?: readonly string[];
}

export interface Asserted {
  readonly kind: "check" | "test";
  readonly name: string;
  readonly span: Span;
}

export interface AssertionResult extends Asserted, Finding {
  readonly diagnostics: readonly Diagnostic[];
  readonly startedAt?: Instant;
  readonly seconds: number;
}

export const skipped = ({ kind, name, span }: Asserted): AssertionResult => ({
  ...{ kind, name, span, status: "skipped" },
  ...{ diagnostics: [], seconds: 0 },
});

/** Each result with what the diagnostics say of it: its own, or those of the whole run that name it. */
export const endingsOf = (
  results: readonly (Ending & {
    readonly diagnostics?: readonly Diagnostic[];
    readonly blockedBy?: string | undefined;
  })[],
  all: readonly Diagnostic[] = [],
): Ending[] =>
  results.map((result) => {
    const own = result.diagnostics ?? all.filter((each) => isError(each) && each.model === result.name);
    return {
      ...result,
      message: own.map(({ message }) => message).join("\n") || (result.blockedBy && `${result.blockedBy} failed.`),
    };
  });

/** A mistake in one check or test is its result, and stops no other. */
export async function judged(
  ws: Workspace,
  { kind, name, span }: Asserted,
  evaluate: () => Promise<Finding>,
): Promise<AssertionResult> {
  ws.signal?.throwIfAborted();
  const [model, startedAt, started] = [`${kind} ${name}`, Date.now(), performance.now()];
  ws.emit({ kind: "started", model });
  const verdict = await evaluate().catch((error: unknown): Finding => {
    if (!(error instanceof IngotError) || ws.signal?.aborted) throw error;
    const diagnostics = error.diagnostics.map((each) => ({ ...placedOr(each, span), model: each.model ?? name }));
    return { status: "error", diagnostics };
  });
  const seconds = (performance.now() - started) / 1000;
  ws.emit({ kind: "finished", model, status: verdict.status, summary: "", seconds });
  return { kind, name, span, startedAt, seconds, diagnostics: [], ...verdict };
}
