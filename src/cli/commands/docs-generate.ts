import { resolve } from "node:path";
import { counted } from "../../core/counted.js";
import type { Diagnostic } from "../../core/diagnostic.js";
import { describeTarget } from "../../engine/commands/docs/describe-target.js";
import { generateDocs } from "../../engine/commands/docs/generate.js";
import type { Command } from "../command.js";
import { printable } from "../render/text.js";

export const command: Command<"docs generate"> = async ({ flags, open, cwd }) => {
  const folder = flags.output === undefined ? undefined : resolve(cwd, flags.output);
  // A path may start here or in the output folder.
  const adopt = flags.adopt.flatMap((path) => [resolve(cwd, path), path]);
  const ws = await open("read", { offline: true });
  const { files, diagnostics } = await generateDocs(ws, { ...flags, folder, adopt });
  const { artifacts } = ws.project;
  const wanted = { ...flags, compiles: flags.compile, isEmpty: flags.empty_catalog };
  const kept = artifacts ? await describeTarget(ws, artifacts, wanted) : { files: [], diagnostics: [] };
  const [first, ...pages] = files;
  const lines = [`${first}${pages.length > 0 ? ` and ${counted(pages.length, "page")}` : ""}`, ...kept.files];
  const isNew = ({ model, code }: Diagnostic): boolean =>
    !diagnostics.some((each) => each.model === model && each.code === code);
  return {
    json: { format: flags.format, files: [...files, ...kept.files] },
    text: lines.map((line) => printable(`Wrote ${line}`)).join("\n"),
    diagnostics: [...diagnostics, ...kept.diagnostics.filter(isNew)],
  };
};
