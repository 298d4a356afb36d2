/** Many small questions in one statement, since each costs milliseconds here and seconds on a cluster. */
import { derived, ref } from "../../ir/build.js";
import { join, numbered, select } from "../../ir/compose.js";
import type { Expr, From } from "../../ir/nodes.js";
import type { Planner } from "../../plan/plan.js";
import { read } from "../../plan/plan.js";

/** Integer aggregates over all rows of `from`. */
export interface Question {
  readonly values: readonly Expr[];
  readonly from: From;
  readonly where?: Expr | undefined;
}

/** The values of each question, with 0 for NULL. Undefined where a dry run cannot know them. */
export async function* ask(questions: readonly Question[]): Planner<bigint[][] | undefined> {
  const [first, ...others] = questions.map(({ values, from, where }) =>
    derived(select(numbered("n", values), from, { where, group: { keys: [] } }), "answer"),
  );
  if (!first) return [];
  const all = others.reduce((left: From, right) => ({ ...join("inner", left, right, []), on: undefined }), first);
  const values = [first, ...others].flatMap(({ columns }) => columns.map((column) => ref(column)));
  const [row] = (yield* read(select(numbered("n", values), all)))?.rows ?? [];
  const numbers = row?.map((text) => BigInt(text ?? 0));
  return numbers && questions.map(({ values }) => numbers.splice(0, values.length));
}
