/** Which columns a change reaches, from model to model along the lineage. */

import { isEphemeral } from "../../../compiler/compiler.js";
import type { HasChanged } from "../../../core/algebra/digests.js";
import { settingsDigest, type Values, valuesIn, withFormerNames } from "../../../core/maintain/outline.js";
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

interface Upstream {
  readonly hasChanged: HasChanged;
  /** The old address of each model that has a new one. */
  readonly formers: ReadonlyMap<string, string>;
}

async function effectOn(
  session: Session,
  model: Model,
  { status, moved, hasOtherHooks, restsOnUndescribed }: ModelDiff,
  { hasChanged, formers }: Upstream,
): Promise<Effect> {
  const compiled = compiledOf(session.ws);
  const table = moved?.from ?? model.table;
  if (session.allowed.discards(model) || restsOnUndescribed) return anyRow;
  if (hasOtherHooks) return { kind: "unknown" };
  if (status !== "changed")
    return between(await valuesIn(compiled, model), await valuesIn(compiled, model, hasChanged));
  const [outline, built] = [await storedOutline(session, table), await builtCodes(session, table)];
  if (!outline || built.length === 0 || !built.every((code) => outline.codes.includes(code)))
    return { kind: "unknown" };
  if (outline.settings !== settingsDigest(compiled)) return anyRow;
  const present = new Map([...formers].map(([name, former]) => [former, name]));
  const hadChanged: HasChanged = (input, column) => hasChanged(present.get(input) ?? input, column);
  return between(outline, await valuesIn(...withFormerNames(compiled, model, formers), hadChanged));
}

/** To a load, another value is a new version, or a new key. */
const asStored = (model: Model, effect: Effect): Effect =>
  maintainerOf(model).accumulates && effect.kind === "columns" && effect.names.length > 0 ? anyRow : effect;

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
  const formers = new Map(diffs.flatMap(({ name, moved }) => (moved ? [[name, moved.name] as const] : [])));
  for (const diff of diffs) {
    const node = ws.compiler.node(diff.name);
    if (isEphemeral(node) || !hasOutline(ws, node) || diff.status === "new" || diff.status === "unknown") continue;
    const effect = readsUnseen(node.name)
      ? anyRow
      : await unlessBroken(session, effectOn(session, node, diff, { hasChanged, formers }));
    effects.set(node.name, effect ? asStored(node, effect) : { kind: "unknown" });
  }
  return effects;
}
