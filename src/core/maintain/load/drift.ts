/** What happens when a query's columns are not those of its table. */

import { failure, type IngotError } from "../../diagnostic.js";
import { storedAlike } from "../../held-types.js";
import type { Load } from "../../model/load.js";
import type { Model } from "../../model/project.js";
import type { ColumnChange } from "../../plan/write.js";
import { type Field, findNamed, typeText } from "../../types.js";
import { type LoadJob, namesOf } from "./increment.js";

interface Drift {
  readonly added: readonly Field[];
  readonly removed: readonly Field[];
  readonly retyped: readonly { readonly from: Field; readonly to: Field }[];
}

const driftOf = (stored: readonly Field[], given: readonly Field[]): Drift => ({
  added: given.filter(({ name }) => !findNamed(stored, name)),
  removed: stored.filter(({ name }) => !findNamed(given, name)),
  retyped: stored.flatMap((from) => {
    const type = findNamed(given, from.name)?.type;
    return type && !storedAlike(from.type, type) ? { from, to: { ...from, type } } : [];
  }),
});

function differences({ added = [], removed = [], retyped = [] }: Partial<Drift>): string {
  return [
    ...(added.length > 0 ? [`it adds ${namesOf(added)}`] : []),
    ...(removed.length > 0 ? [`it lacks ${namesOf(removed)}`] : []),
    ...retyped.map(({ from, to }) => `it changes ${from.name} from ${typeText(from.type)} to ${typeText(to.type)}`),
  ].join("; ");
}

function refusal({ model }: LoadJob, drift: Partial<Drift>, help: string): IngotError {
  const message = `The query of ${model.name} no longer has the columns of its table: ${differences(drift)}.`;
  return failure({ code: "schema-changed", span: model.span, message, help });
}

export function checkContract(model: Model, declared: readonly Field[], given: readonly Field[]): void {
  const broken = differences(driftOf(declared, given));
  if (!broken) return;
  const message = `The query of ${model.name} breaks its contract: ${broken}.`;
  throw failure({
    code: "broken-contract",
    span: model.span,
    message,
    help: "Change the query or the declared columns.",
  });
}

export function columnChanges(
  job: LoadJob,
  load: Load,
  stored: readonly Field[],
  given: readonly Field[],
): ColumnChange[] {
  const { added, removed, retyped } = driftOf(stored, given);
  const { format } = job.compiled.project;
  const rebuild = `Rebuild the table with --full-refresh${format === "dbt" ? ", or change on_schema_change" : ""}.`;
  const adding = added.map((column): ColumnChange => ({ kind: "add", column }));
  const retyping = retyped.map(({ to }): ColumnChange => ({ kind: "widen", column: to }));
  switch (load.onSchemaChange) {
    case "fail":
      if (added.length + removed.length + retyped.length > 0) throw refusal(job, { added, removed, retyped }, rebuild);
      return [];
    case "ignore":
      // A merge leaves alone what it is not given. Any other write would fill the column with NULL.
      if (removed.length > 0 && load.method.kind !== "merge") throw refusal(job, { removed }, rebuild);
      return [];
    case "append-new-columns":
      return adding;
    case "sync-all-columns":
      return [...adding, ...removed.map(({ name }): ColumnChange => ({ kind: "drop", name })), ...retyping];
  }
}
