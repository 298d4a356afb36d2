/** A key that was narrowed would write one new row over several stored ones. */

import { failure } from "../../core/diagnostic.js";
import type { Model } from "../../core/model/project.js";
import { settingsOf } from "../../core/plan/basis.js";
import { tableLabel } from "../../core/relation.js";
import { loadKey } from "../../core/state/keys.js";
import type { Session } from "../run/session.js";
import { losesHistory } from "../safety/history.js";
import { loadCode } from "./code.js";
import { columnFor, duplicateKeys, storedRows } from "./job.js";

/** Looks only after an edit, at a table that no load has written yet, or where a setting may say which keys are equal. */
export async function checkStoredKeys({ ws, backend, ledger }: Session, model: Model): Promise<void> {
  const method = model.strategy.kind === "load" ? model.strategy.method : undefined;
  if (model.body.kind !== "sql" || (method?.kind !== "merge" && method?.kind !== "scd2")) return;
  const isUnedited = (await ledger.record(loadKey(model.table)))?.document === (await loadCode(ws, model));
  if (isUnedited && settingsOf(ws.project.target).length === 0) return;
  const columns = (await backend.describe(model.table))?.columns;
  if (!columns || !method.keys.every((key) => columnFor(columns, key))) return;

  const all = storedRows({ model, columns });
  const hasVersions = method.kind === "scd2" && columnFor(columns, "_is_current");
  const rows = hasVersions ? await ws.sql`SELECT * FROM ${all} WHERE _is_current` : all;
  const shared = await duplicateKeys({ ws, transaction: backend }, rows, method.keys);
  if (shared === undefined) return;
  const what = `Stored rows of ${tableLabel(model.table)} share the key of ${model.name}: ${shared}. One new row would replace them`;
  throw failure(losesHistory(model, what, "Use a unique_key that keeps them apart"));
}
