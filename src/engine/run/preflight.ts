/** Everything that can be found wrong before anything is written. */

import { NEEDS_INPUTS } from "../../compiler/compiled.js";
import { blame } from "../../compiler/compiler.js";
import { type Diagnostic, hasCode, IngotError, warning } from "../../core/diagnostic.js";
import { formatInterval } from "../../core/interval.js";
import type { Model } from "../../core/model/project.js";
import type { Analysis } from "../../core/reach/analysis.js";
import { shift } from "../../core/time.js";
import type { Workspace } from "../workspace.js";

function pastCeiling({ name, horizonCeiling }: Model, { references }: Analysis): Diagnostic[] {
  return references.flatMap(({ scan, reach }) => {
    const longest =
      reach &&
      [reach.before, reach.after].find((side) => horizonCeiling && shift(0, side, 1) > shift(0, horizonCeiling, 1));
    if (!longest || !horizonCeiling) return [];
    return warning({
      code: "horizon-ceiling",
      span: scan.span,
      message: `${name} reaches ${formatInterval(longest)} into ${scan.input}, past its horizon_ceiling of ${formatInterval(horizonCeiling)}.`,
      help: `\`ingot explain ${name}\` shows the clauses behind that. The derived reach is the one that is used.`,
    });
  });
}

export const downgraded = (refusal: Diagnostic): Diagnostic =>
  warning({ ...refusal, message: `${refusal.message}\nThe model is rebuilt whole, because of --allow-downgrade.` });

async function findingsOf(ws: Workspace, model: Model, allowDowngrade: boolean): Promise<readonly Diagnostic[]> {
  await ws.compiler.model(model.name);
  if (ws.project.target.type === "spark") {
    const { translateModel, badNames } = await import("../commands/portable.js");
    await translateModel(ws, model);
    const misnamed = badNames(model);
    if (misnamed.length > 0) return misnamed;
  }
  const { kind } = model.strategy;
  if (kind !== "partition" && kind !== "key") return [];
  const analysis = kind === "partition" ? await ws.compiler.analysis(model.name) : undefined;
  const refusals = analysis?.refusals ?? (await (await import("../../compiler/partials.js")).keyRefusals(ws, model));
  if (refusals.length === 0) return analysis ? pastCeiling(model, analysis) : [];
  // A model that reads itself has no whole query to fall back on.
  const readsItself = analysis?.references.some(({ scan }) => scan.input === model.name);
  return allowDowngrade && !readsItself ? refusals.map(downgraded) : refusals;
}

/** Errors and warnings. Throws `NEEDS_INPUTS` for a model that cannot be judged yet. */
export async function inspect(ws: Workspace, model: Model, allowDowngrade = false): Promise<readonly Diagnostic[]> {
  if (model.body.kind === "template") return [];
  try {
    return (await findingsOf(ws, model, allowDowngrade)).map((finding) => ({ ...finding, model: model.name }));
  } catch (error) {
    const blamed = blame(model.name, error);
    if (hasCode(error, NEEDS_INPUTS) || !(blamed instanceof IngotError) || blamed.kind === "usage") throw blamed;
    return blamed.diagnostics;
  }
}

export interface Preflight {
  readonly diagnostics: readonly Diagnostic[];
  /** The models that can be judged only once their inputs are built. */
  readonly deferred: ReadonlySet<string>;
}

export async function preflight(ws: Workspace, models: readonly Model[], allowDowngrade = false): Promise<Preflight> {
  const deferred = new Set<string>();
  const findings = await Promise.all(
    models.map((model) =>
      inspect(ws, model, allowDowngrade).catch((error: unknown) => {
        if (!hasCode(error, NEEDS_INPUTS)) throw error;
        deferred.add(model.name);
        return [];
      }),
    ),
  );
  // Every reader of a broken model fails with that model's diagnostic.
  const byPlace = findings
    .flat()
    .map((each) => [JSON.stringify([each.message, each.span?.file.path, each.span?.start]), each] as const);
  return { diagnostics: [...new Map(byPlace.toReversed()).values()].reverse(), deferred };
}
