/**
 * A fingerprint ignores the order of rows, on which `LIMIT 3` or `row_number() OVER ()` may rest. So a table has a token
 * that changes when it may hold the same rows in a new order, and its readers are then rebuilt, as the other tool's are.
 */

import { digest } from "../../fingerprint.js";
import type { Model } from "../../model/project.js";
import type { Plan } from "../../plan/plan.js";
import { tableKey } from "../../relation.js";
import { seedKey } from "../../state/keys.js";
import type { Compiled, Seen, Situation } from "../situation.js";
import { wholeDigests } from "../staleness.js";
import { type Rendering, renderingOf } from "./record.js";

export interface Ordering {
  readonly isReordered: boolean;
  /** What its record says of order once these steps are committed. */
  after(steps: Plan): Pick<Rendering, "order" | "inputOrders">;
}

async function tokenOf({ find }: Compiled, { state }: Situation, input: string): Promise<string | undefined> {
  const node = find(input);
  if (node?.kind === "seed") return (await state.record(seedKey(node.table)))?.document;
  const made = node?.kind === "model" ? await renderingOf(state, node.table) : undefined;
  return made?.order ?? made?.version;
}

/** `maySort` says that its own SQL may put its rows in order. */
export async function orderingOf(
  compiled: Compiled,
  { table }: Model,
  situation: Situation,
  { scans, code }: Seen,
  maySort: boolean,
): Promise<Ordering> {
  const [before, built] = [await renderingOf(situation.state, table), await situation.state.recorded(table)];
  const rows = wholeDigests(await situation.inputs(scans));
  const tokens = await Promise.all(scans.map(({ input }) => tokenOf(compiled, situation, input)));
  const inputOrders = Object.fromEntries(scans.map(({ input }, at) => [input, tokens[at] ?? ""]));
  const isReordered = scans.some(
    ({ input }) => built?.whole?.inputs[input] === rows[input] && before?.inputOrders?.[input] !== inputOrders[input],
  );
  const isReplaced = (steps: Plan): boolean =>
    steps.some((step) => step.kind === "write" && tableKey(step.write.table) === tableKey(table));
  return {
    isReordered,
    after: (steps) => ({
      order: (maySort || isReordered) && isReplaced(steps) ? digest([code, rows, inputOrders]) : (before?.order ?? ""),
      inputOrders,
    }),
  };
}
