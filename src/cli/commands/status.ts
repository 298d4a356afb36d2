import { counted } from "../../core/counted.js";
import { windowsOf } from "../../core/time.js";
import { windowsText } from "../../core/windows-text.js";
import { reasonJson, reasonText, windowsJson } from "../../engine/commands/run/report.js";
import { type Freshness, type ModelStatus, statusWithAges } from "../../engine/commands/status.js";
import type { Command } from "../command.js";
import { ageJson, renderAges } from "../render/ages.js";
import { legend, renderStrip } from "../render/strip.js";
import { printable } from "../render/text.js";

const kinds: readonly Freshness[] = ["fresh", "stale", "missing"];

const startsOf = ({ partitions }: ModelStatus, kind: Freshness): number[] =>
  partitions.filter((partition) => partition.status === kind).map(({ start }) => start);

const modelJson = (model: ModelStatus): object => ({
  name: model.name,
  status: model.status,
  granularity: model.grain,
  ...Object.fromEntries(
    kinds.map((kind) => [kind, windowsJson(windowsOf(startsOf(model, kind), model.grain ?? "day"))]),
  ),
  ...Object.fromEntries(kinds.map((kind) => [`partitions_${kind}`, startsOf(model, kind).length])),
  kept: windowsJson(model.kept),
  reasons: model.reasons.map(reasonJson),
});

function modelLines(model: ModelStatus, columns: number, color: boolean): string[] {
  const counts = kinds.flatMap((kind) =>
    startsOf(model, kind).length > 0 ? `${startsOf(model, kind).length} ${kind}` : [],
  );
  const reasons = model.reasons.map((reason) => printable(reasonText(reason)));
  const kept = model.kept.length > 0 ? `${windowsText(model.kept)}: kept, as the source rows have expired` : [];
  const details = [renderStrip(model, columns - 2, color) ?? [], kept, reasons].flat();
  return [`${printable(model.name)}: ${counts.join(", ") || model.status}`, ...details.map((line) => `  ${line}`)];
}

export const command: Command<"status"> = async ({ args, flags, open, terminal }) => {
  const select = [...(args.model === undefined ? [] : [args.model]), ...flags.select];
  const { models, sources, diagnostics } = await statusWithAges(await open("read"), { ...flags, select });
  const { columns = 100, color = false } = terminal ?? {};
  const behind = models.filter((model) => model.status === "stale" || model.status === "missing").length;
  const late = sources.filter(({ isLate }) => isLate).length;
  const verdicts = [
    ...(behind > 0 ? [`\`ingot run\` has work to do on ${counted(behind, "model")}.`] : []),
    ...(late > 0 ? [`New rows are overdue in ${counted(late, "source")}.`] : []),
  ];
  const hasStrips = models.some(({ partitions }) => partitions.length > 0);
  return {
    json: { models: models.map(modelJson), sources: sources.map(ageJson) },
    text: [
      ...models.flatMap((model) => modelLines(model, columns, color)),
      "",
      ...(hasStrips ? [legend(color)] : []),
      ...(sources.length > 0 ? [...(hasStrips ? [""] : []), renderAges(sources), ""] : []),
      verdicts.join(" ") || "Nothing is known to be stale.",
    ].join("\n"),
    diagnostics,
  };
};
