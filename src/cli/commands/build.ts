import { endingsOf } from "../../engine/checks/result.js";
import { build } from "../../engine/commands/build.js";
import type { Command } from "../command.js";
import { assertionsResult } from "../render/assertions.js";
import { runResult } from "../render/run.js";
import { selecting, selectionOf, withFirstRows } from "../running.js";

export const command: Command<"build"> = async ({ args, flags, open, options }) => {
  const selection = selectionOf(flags, args.models);
  const ws = await open("write", selecting(options, selection));
  const result = await build(ws, {
    ...flags,
    ...selection,
    window: flags.window ?? flags.period,
    backfill: flags.includeUpstreams,
    fullRefresh: flags.fullRefresh || flags.rebaseIncremental,
  });
  const [ran, checked] = [runResult(result), assertionsResult(result.assertions)];
  const both = {
    ...ran,
    json: { ...ran.json, ...checked.json },
    text: [ran.text, checked.text].join("\n").trimEnd(),
    report: { endings: endingsOf([...result.nodes, ...result.assertions], result.diagnostics) },
  };
  return flags.showResults ? withFirstRows(ws, result, both) : both;
};
