/** Which columns a change reaches, from model to model along the lineage. */

import { isEphemeral } from "../../../compiler/compiler.js";
import type { HasChanged } from "../../../core/algebra/digests.js";
import { settingsDigest, type Values, valuesIn } from "../../../core/maintain/outline.js";
import { maintainerOf } from "../../../core/maintain/table.js";
import type { Model } from "../../../core/model/project.js";
import { sameName } from "../../../core/types.js";
import { compiledOf } from "../../execute/compiled.js";
import { builtCodes, hasOutline, storedOutline } from "../../execute/outlines.js";
import type { Session } from "../../state/session.js";
import { unlessBroken } from "../describe/tables.js";
import type { Effect, ModelDiff } from "./result.js";

const anyRow: Effect = { kind: "rows" };

function between(before: Values, after: Values): Effect {
  if (before.rows !== after.rows) return anyRow;
  const old = new Map(before.columns.map(([name, digest]) => [name.toLowerCase(), digest]));
  const differs = (name: string, digest: string): boolean => (old.get(name.toLowerCase()) ?? digest) !== digest;
  return { kind: "columns", names: after.columns.flatMap(([name, digest]) => (differs(name, digest) ? name : [])) };
}

async function effectOn(
  session: Session,
  model: Model,
  { status }: ModelDiff,
  hasChanged: HasChanged,
): Promise<Effect> {
  const compiled = compiledOf(session.ws);
  if (session.allowed.discards(model)) return anyRow;
  const [outline, built] = [await storedOutline(session, model.table), await builtCodes(session, model.table)];
  const stored = built.length > 0 && built.every((code) => outline?.codes.includes(code)) ? outline : undefined;
  if (stored && stored.settings !== settingsDigest(compiled)) return anyRow;
  const before = stored ?? (status === "unchanged" ? await valuesIn(compiled, model) : undefined);
  if (!before) return { kind: "unknown" };
  const effect = between(before, await valuesIn(compiled, model, hasChanged));
  // Another value is a new version to a load, or a new key.
  return maintainerOf(model).accumulates && effect.kind === "columns" && effect.names.length > 0 ? anyRow : effect;
}

/** By name. `diffs` are in dependency order, and are those of all that changed or rests on a change. */
export async function effectsOf(session: Session, diffs: readonly ModelDiff[]): Promise<Map<string, Effect>> {
  const { ws } = session;
  const effects = new Map<string, Effect>();
  const touched = new Set(diffs.map(({ name }) => name));
  const readsUnseen = (name: string): boolean =>
    (ws.compiler.hiddenInputs.get(name) ?? []).some((input) => touched.has(input));
  const hasChanged: HasChanged = (input, column) => {
    const effect = effects.get(input);
    if (effect?.kind !== "columns") return touched.has(input) || readsUnseen(input);
    return column !== undefined && effect.names.some((name) => sameName(name, column));
  };
  for (const diff of diffs) {
    const node = ws.compiler.node(diff.name);
    if (isEphemeral(node) || !hasOutline(ws, node) || diff.status === "new" || diff.status === "unknown") continue;
    const effect = readsUnseen(node.name)
      ? anyRow
      : await unlessBroken(session, effectOn(session, node, diff, hasChanged));
    effects.set(node.name, effect ?? { kind: "unknown" });
  }
  return effects;
}
