/** To a maintainer, a table that was dropped is one that was never built. Its record tells the two apart. */
import type { Planner } from "../plan/plan.js";
import type { TableName } from "../relation.js";
import { stateKey } from "../state/keys.js";
import type { Outcome } from "./maintainer.js";
import type { Situation } from "./situation.js";
import type { Cause } from "./staleness.js";

const asDropped = (causes: readonly Cause[]): Cause[] =>
  causes.map((cause) => (cause.kind === "missing" ? { ...cause, dropped: true } : cause));

export async function* tellingDropped(
  table: TableName,
  situation: Situation,
  planner: Planner<Outcome>,
): Planner<Outcome> {
  const record = await situation.state.record(stateKey(table));
  const isDropped = record?.intact === false && !(await situation.describe(table));
  const outcome = yield* planner;
  if (!isDropped) return outcome;
  const { causes, partitions } = outcome.work;
  const statuses = partitions?.statuses.map((each) => ({ ...each, causes: asDropped(each.causes) })) ?? [];
  const work = {
    ...outcome.work,
    ...(causes && { causes: asDropped(causes) }),
    ...(partitions && { partitions: { ...partitions, statuses } }),
  };
  return { ...outcome, work };
}
