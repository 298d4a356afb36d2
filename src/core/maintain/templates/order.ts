/**
 * A fingerprint ignores the order of rows, on which `LIMIT 3` or `row_number() OVER ()` may rest. So a table has a token
 * that changes when it may hold the same rows in a new order, and its readers are then rebuilt, as the other tool's are.
 */

import { digest } from "../../fingerprint.js";
import type { Query } from "../../ir/nodes.js";
import { queryOf } from "../../ir/walk.js";
import { sortOf } from "../../links/order.js";
import type { Model } from "../../model/project.js";
import type { Plan } from "../../plan/plan.js";
import { tableKey } from "../../relation.js";
import { seedKey } from "../../state/keys.js";
import type { Compiled, Seen, Situation } from "../situation.js";
import { wholeDigests } from "../staleness.js";
import { type Rendering, renderingOf } from "./record.js";

export interface Ordering {
  /** Only a rebuild gives its rows the order that they would have. */
  readonly isReordered: boolean;
  /** What its record says of order once these steps are committed. */
  after(steps: Plan): Pick<Rendering, "order" | "isSorted" | "inputOrders">;
}

async function tokenOf({ find }: Compiled, { state }: Situation, input: string): Promise<string> {
  const node = find(input);
  if (node?.kind === "seed") return (await state.record(seedKey(node.table)))?.document ?? "";
  const made = node?.kind === "model" ? await renderingOf(state, node.table) : undefined;
  return made?.order ?? made?.version ?? "";
}

/** Of a table that is rebuilt in every run: it follows its SQL, and the tokens of what it reads, also through views. */
export async function inheritedOrder(
  compiled: Compiled,
  model: Model,
  situation: Situation,
  version: string,
): Promise<string> {
  const inputsOf = ({ body }: Model): readonly string[] => (body.kind === "template" ? body.dependsOn : []);
  const inputs = new Set(inputsOf(model));
  for (const name of inputs) {
    const node = compiled.find(name);
    const isSeenThrough = node?.kind === "model" && ["view", "ephemeral"].includes(node.strategy.kind);
    for (const behind of isSeenThrough ? inputsOf(node) : []) inputs.add(behind);
  }
  return digest([version, await Promise.all([...inputs].map((input) => tokenOf(compiled, situation, input)))]);
}

/** The input whose rows it gives in their own order, if it only filters and computes. */
function passedOn(query: Query | undefined): string | undefined {
  if (query?.kind !== "select" || query.group || query.distinct) return undefined;
  return query.from?.kind === "scan" ? query.from.input : passedOn(queryOf(query.from));
}

/** Without a `query`, its SQL is not analysed, and may sort. */
export async function orderingOf(
  compiled: Compiled,
  { table }: Model,
  situation: Situation,
  { scans, code }: Seen,
  query: Query | undefined,
): Promise<Ordering> {
  const { state } = situation;
  const [before, built] = [await renderingOf(state, table), await state.recorded(table)];
  const rows = wholeDigests(await situation.inputs(scans));
  const tokens = await Promise.all(scans.map(({ input }) => tokenOf(compiled, situation, input)));
  const inputOrders = Object.fromEntries(scans.map(({ input }, at) => [input, tokens[at] ?? ""]));
  const source = compiled.find(passedOn(query) ?? "");
  const passesOrder = source?.kind === "model" && (await renderingOf(state, source.table))?.isSorted === true;
  const isSorted = passesOrder || sortOf(query) !== undefined;
  const isReordered = scans.some(
    ({ input }) =>
      (passesOrder || built?.whole?.inputs[input] === rows[input]) &&
      before?.inputOrders?.[input] !== inputOrders[input],
  );
  const isWritten = (steps: Plan): boolean =>
    steps.some((step) => step.kind === "write" && tableKey(step.write.table) === tableKey(table));
  const maySort = !query || isSorted || isReordered;
  return {
    isReordered,
    after: (steps) => ({
      order: maySort && isWritten(steps) ? digest([code, rows, inputOrders]) : (before?.order ?? ""),
      isSorted,
      inputOrders,
    }),
  };
}
