/** The facts that hold between a model's output columns, which its readers inherit. */
import { outputsOf } from "../ir/build.js";
import type { Exports, Subject } from "./analysis.js";
import { isInside, saysAnything } from "./distance.js";
import { type Premise, premisesOf } from "./premises.js";
import { prove, rowsUnder, settingOf } from "./proof.js";
import type { Link, Summary } from "./summary.js";

export function exportsOf(subject: Subject): Exports {
  const setting = settingOf(subject);
  const names = outputsOf(subject.query).map((output) => output.name);
  const summaryUnder = (premises: readonly Premise[]): Summary =>
    rowsUnder(setting, premises, () => false).summaryOf(setting.subject.query);
  const summary = summaryUnder([]);

  const candidates = premisesOf(setting).filter((premise) => premise.factsAt && !premise.private);
  const { clock } = subject;
  const used = clock && candidates.some((premise) => premise.lastResort) ? prove(setting, clock).premises : [];
  const premises = candidates.filter(
    (premise) => !premise.lastResort || used.some(({ says }) => says === premise.says),
  );
  const [first] = premises;
  if (!first) return { names, summary, assumed: [] };

  const isKnown = (link: Link): boolean =>
    summary.links.some((known) => !known.steps && known.x === link.x && known.y === link.y && isInside(known, link));
  const { columns, links } = summaryUnder(premises);
  const assumed = links.flatMap((link) => {
    // A reader could not check a link between readings.
    if (link.steps || isKnown(link) || !saysAnything(link)) return [];
    const clause = [...link.upClauses, ...link.downClauses].find((each) => each.assumed);
    const { says, span } = clause ?? first;
    return [
      {
        link: { ...link, present: link.present || columns[link.x]?.isNull === false },
        restsOn: { kind: clause?.assumed ?? first.kind, says, span },
      },
    ];
  });
  return { names, summary, assumed };
}
