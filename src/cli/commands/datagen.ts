import { resolve } from "node:path";
import { counted } from "../../core/counted.js";
import { catalogue } from "../../datagen/catalogue.js";
import { generateFeeds } from "../../datagen/generate.js";
import { type DatasetPlan, filesOf } from "../../datagen/plan.js";
import type { Command, CommandResult } from "../command.js";
import { renderTable } from "../render/table.js";

const listGenerators = (): CommandResult => ({
  json: { generators: catalogue },
  text: renderTable(
    ["generator", "keys", "gives"],
    Object.entries(catalogue).map(([name, { keys, gives }]) => [name, keys, gives]),
  ),
});

const summaryOf = (plan: DatasetPlan) => ({
  name: plan.name,
  output: plan.output,
  rows: plan.rows,
  files: filesOf(plan).length,
});

export const command: Command<"datagen"> = async ({ flags, cwd, signal, emit }) => {
  if (flags.listGenerators) return listGenerators();
  let started = 0;
  const plans = await generateFeeds({
    config: flags.config ? resolve(cwd, flags.config) : resolve(cwd, flags.projectDir ?? "", "datagen.yaml"),
    seed: flags.seed,
    scaleFactor: flags.scaleFactor,
    adopt: flags.adopt.map((path) => resolve(cwd, path)),
    signal,
    onProgress(plan, filesDone) {
      const { name: model, rows, output, files } = summaryOf(plan);
      if (filesDone === 0) {
        started = performance.now();
        emit({ kind: "started", model });
      } else if (filesDone === files) {
        const summary = `${counted(rows, "row")} in ${counted(files, "file")} under ${output}`;
        emit({ kind: "finished", model, status: "ran", summary, seconds: (performance.now() - started) / 1000 });
      }
    },
  });
  return { json: { datasets: plans.map(summaryOf) } };
};
