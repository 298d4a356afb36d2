/** A key that was narrowed would write one new row over several stored ones. */

import { failure } from "../../diagnostic.js";
import { loadMethodOf } from "../../model/history.js";
import { settingsOf } from "../../plan/basis.js";
import type { Planner } from "../../plan/plan.js";
import { read } from "../../plan/plan.js";
import { tableLabel } from "../../relation.js";
import { loadKey } from "../../state/keys.js";
import { losesHistory } from "../history.js";
import type { Situation } from "../situation.js";
import type { LoadJob } from "./increment.js";
import { columnFor, duplicateKeys, duplicatesText, storedRows } from "./increment.js";

/** Looks only after an edit, at a table that no load has written yet, or where a setting may say which keys are equal. */
export async function* checkStoredKeys(
  { compiled, model }: LoadJob,
  situation: Situation,
  code: string,
): Planner<void> {
  const method = loadMethodOf(model);
  if (model.body.kind !== "sql" || (method?.kind !== "merge" && method?.kind !== "scd2")) return;
  const isUnedited = (await situation.state.record(loadKey(model.table)))?.document === code;
  if (isUnedited && settingsOf(compiled.project.target).length === 0) return;
  const columns = (await situation.describe(model.table))?.columns;
  if (!columns || !method.keys.every((key) => columnFor(columns, key))) return;

  const all = storedRows({ model, columns });
  const hasVersions = method.kind === "scd2" && columnFor(columns, "_is_current");
  const rows = hasVersions ? await compiled.sql`SELECT * FROM ${all} WHERE _is_current` : all;
  const shared = yield* read(await duplicateKeys(compiled, rows, method.keys));
  if (!shared?.rows.length) return;
  const what = `Stored rows of ${tableLabel(model.table)} share the key of ${model.name}: ${duplicatesText(shared, method.keys)}. One new row would replace them`;
  throw failure(losesHistory(model, what, "Use a unique_key that keeps them apart"));
}
