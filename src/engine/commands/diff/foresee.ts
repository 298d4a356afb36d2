/** A dry run that is given each consent that a run would ask for, so that it shows what lies behind the refusals too. */

import type { Diagnostic } from "../../../core/diagnostic.js";
import { gathersHistory } from "../../../core/model/history.js";
import type { Consent } from "../../state/consent.js";
import type { Workspace } from "../../workspace.js";
import type { RunResult } from "../run/report.js";
import { run } from "../run/run.js";
import type { Need } from "./result.js";

export interface Refusal extends Need {
  readonly model: string;
  readonly consent: "discardHistory" | "adopt";
}

function refusalOf({ compiler }: Workspace, { code, model, message: why, help: said }: Diagnostic): Refusal[] {
  const node = model === undefined ? undefined : compiler.find(model);
  if (!node) return [];
  const [{ name }, help] = [node, said.replace(/ (Nothing was changed|The table is as it was)\.$/, "")];
  // Another tool's incremental model has that tool's rules for a change of its columns.
  if (
    code === "loses-history" ||
    code === "table-taken" ||
    (code === "schema-changed" && gathersHistory(node) && node.body.kind === "sql")
  )
    return [{ model: name, consent: "discardHistory", flag: `--discard-history ${name}`, why, help }];
  return code === "not-ours" ? [{ model: name, consent: "adopt", flag: `--adopt ${name}`, why, help }] : [];
}

export interface Foreseen extends RunResult {
  readonly refusals: readonly Refusal[];
  /** What it was given for them. */
  readonly consent: Consent;
}

/** A refused model hides its readers, which may be refused in their turn. */
export async function foresee(
  ws: Workspace,
  names: readonly string[],
  refusals: readonly Refusal[] = [],
): Promise<Foreseen> {
  const given = (wanted: Refusal["consent"]): string[] =>
    refusals.flatMap(({ model, consent }) => (consent === wanted ? model : []));
  const consent = { discardHistory: given("discardHistory"), adopt: given("adopt") };
  const planned = await run(ws, { names, dryRun: true, only: () => true, allowColumnRemoval: true, ...consent });
  const [known, standing] = [
    new Set(refusals.map(({ flag }) => flag)),
    planned.diagnostics.flatMap((each) => refusalOf(ws, each)),
  ];
  const more = standing.filter(({ flag }) => !known.has(flag));
  if (more.length > 0) return foresee(ws, names, [...refusals, ...more]);
  // No flag helps with those that still stand, so they stay errors.
  return { ...planned, consent, refusals: refusals.filter(({ flag }) => !standing.some((each) => each.flag === flag)) };
}
