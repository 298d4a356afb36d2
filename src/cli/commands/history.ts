import { counted } from "../../core/counted.js";
import { nodeNamed } from "../../core/selectors.js";
import {
  type ModelFigures,
  modelFigures,
  type RebuildFigures,
  rebuildFigures,
  rebuildIn,
} from "../../engine/commands/history/figures.js";
import { type Manifest, recentRuns } from "../../engine/commands/history/manifests.js";
import type { Command } from "../command.js";
import { type Heading, renderTable } from "../render/table.js";
import { printable } from "../render/text.js";

const SHOWN_REBUILDS = 10;

const numbers = (...names: string[]): Heading[] => names.map((name) => ({ name, align: "right" }));
const startOf = ({ started_at }: Manifest): string => started_at.slice(0, 19).replace("T", " ");

const reasonWords = new Map([
  ["first-build", "first build"],
  ["settings-or-columns", "new settings or input columns"],
  ["unrecorded-rows", "rows that were not the recorded ones"],
  ["full-refresh", "--full-refresh"],
  ["refresh-full", "refresh: full"],
  ["cost", "cost rule"],
  ["sql", "SQL that cannot be followed"],
]);
const reasonText = (reason: string): string => reasonWords.get(reason) ?? reason;

const tallyText = (tally: Readonly<Record<string, number>>, word: (key: string) => string = String): string =>
  Object.entries(tally)
    .map(([key, times]) => `${word(key)} (${times})`)
    .join(", ");

const runsTable = (runs: readonly Manifest[]): string =>
  renderTable(
    ["started (UTC)", "command", "window", "status", ...numbers("ran", "fresh", "failed", "partitions", "seconds")],
    runs.map((run) => {
      const { command, window, status, models, seconds } = run;
      return [
        ...[startOf(run), command, window ? `[${window.join(", ")})` : "", status],
        ...["ran", "fresh", "failed"].map((wanted) => models.filter((model) => model.status === wanted).length),
        models.reduce((sum, model) => sum + model.partitions_computed, 0),
        seconds.toFixed(2),
      ];
    }),
  );

const modelsTable = (models: readonly ModelFigures[]): string =>
  renderTable(
    ["model", ...numbers("ran", "seconds", "last", "rows deleted", "rows inserted"), "method"],
    models.map((each) => [
      ...[each.name, `${each.ran} of ${each.runs}`, each.seconds.toFixed(2), each.last_seconds?.toFixed(2) ?? ""],
      ...[each.rows_deleted ?? "", each.rows_inserted ?? "", tallyText(each.methods)],
    ]),
  );

/** Of runs that hold one model each. */
const detailTable = (runs: readonly Manifest[]): string =>
  renderTable(
    ["started (UTC)", "status", "method", ...numbers("seconds", "rows deleted", "rows inserted"), "why"],
    runs.flatMap((run) =>
      run.models.map((entry) => {
        const reason = rebuildIn(entry)?.reason;
        return [
          ...[startOf(run), entry.status, entry.status === "ran" ? (entry.method ?? "") : "", entry.seconds.toFixed(2)],
          ...[entry.rows_deleted ?? "", entry.rows_inserted ?? ""],
          `${reason ? `[${reasonText(reason)}] ` : ""}${entry.why ?? ""}`,
        ];
      }),
    ),
  );

const rebuildLines = ({ name, rebuilds, seconds, reasons, why, place, clause }: RebuildFigures): string[] => [
  `${name}: ${seconds.toFixed(2)} s in ${counted(rebuilds, "rebuild")}: ${tallyText(reasons, reasonText)}`,
  `  ${why}`,
  ...(place ? [`  ${place}${clause ? `: ${clause}` : ""}`] : []),
];

function rebuildsText(rebuilds: readonly RebuildFigures[]): string[] {
  const still = rebuilds.filter((each) => each.still);
  if (still.length === 0) return [];
  const more = still.length > SHOWN_REBUILDS ? [`And ${still.length - SHOWN_REBUILDS} more, which --json lists.`] : [];
  const lines = still.slice(0, SHOWN_REBUILDS).flatMap(rebuildLines).map(printable);
  return [["Still rebuilt whole, the costliest first:", ...lines, ...more].join("\n")];
}

export const command: Command<"history"> = async ({ args, flags, open }) => {
  // Opening an environment would wait for the target, and its runs are in the same list.
  const ws = await open("read", { environment: undefined });
  const model = args.model === undefined ? undefined : nodeNamed(ws.project, args.model, flags.scope).name;
  const runs = await recentRuns(ws, { model, limit: flags.limit });
  const kinds = new Map(ws.project.nodes.map(({ name, kind }) => [name, kind]));
  const [models, rebuilds] = [modelFigures(runs), rebuildFigures(runs, (name) => kinds.get(name))];
  const sections = [
    runsTable(runs),
    model === undefined ? modelsTable(models) : detailTable(runs),
    ...rebuildsText(rebuilds),
  ];
  return {
    json: { runs, models, rebuilds },
    text: runs.length > 0 ? sections.join("\n\n") : `No run on target ${ws.project.target.name} is recorded.`,
  };
};
