/** Everything that can be found wrong before anything is written. */

import { NEEDS_INPUTS } from "../../../compiler/compiled.js";
import { blame } from "../../../compiler/compiler.js";
import { type Diagnostic, hasCode, IngotError, isError, warning } from "../../../core/diagnostic.js";
import { formatInterval } from "../../../core/interval.js";
import { abilitiesOf } from "../../../core/model/abilities.js";
import type { Model } from "../../../core/model/project.js";
import type { Analysis } from "../../../core/reach/analysis.js";
import { shift } from "../../../core/time.js";
import { maintenance } from "../../execute/compiled.js";
import type { Workspace } from "../../workspace.js";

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

const downgraded = (refusal: Diagnostic): Diagnostic =>
  warning({ ...refusal, message: `${refusal.message}\nThe model is rebuilt whole, because of --allow-downgrade.` });

async function findingsOf(ws: Workspace, model: Model, allowDowngrade: boolean): Promise<readonly Diagnostic[]> {
  await ws.compiler.model(model.name);
  if (abilitiesOf(ws.project.target).dialect === "spark") {
    const refusals = await (await import("../portable.js")).refusalsOnTarget(ws, model);
    if (refusals.length > 0) return refusals;
  }
  const { unit, declined } = await maintenance(ws, model);
  if (!declined) return unit ? pastCeiling(model, unit.analysis) : [];
  if (declined.downgrade === "always") return [];
  return allowDowngrade && declined.downgrade === "if-allowed" ? declined.refusals.map(downgraded) : declined.refusals;
}

/** Errors and warnings. Throws `NEEDS_INPUTS` for a model that cannot be judged yet. */
export async function inspect(ws: Workspace, model: Model, allowDowngrade = false): Promise<readonly Diagnostic[]> {
  if (model.body.kind === "template") return [];
  try {
    const ofHooks = model.hooks ? await (await import("./hook-checks.js")).findingsOfHooks(ws, model) : [];
    return [...(await findingsOf(ws, model, allowDowngrade)), ...ofHooks].map((finding) => ({
      ...finding,
      model: model.name,
    }));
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
  /** The models that have errors of their own, or of an input that is not among them. */
  readonly broken: ReadonlySet<string>;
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
  const names = new Set(models.map(({ name }) => name));
  const isBroken = ({ name }: Model, at: number): boolean =>
    findings[at]?.some((each) => isError(each) && (each.model === name || !names.has(each.model ?? ""))) === true;
  const broken = new Set(models.filter(isBroken).map(({ name }) => name));
  return { diagnostics: [...new Map(byPlace.toReversed()).values()].reverse(), deferred, broken };
}
