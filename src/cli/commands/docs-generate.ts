import { resolve } from "node:path";
import { counted } from "../../core/counted.js";
import { generateDocs } from "../../engine/commands/docs/generate.js";
import type { Command } from "../command.js";
import { printable } from "../render/text.js";

export const command: Command<"docs generate"> = async ({ flags, open, cwd }) => {
  const folder = flags.output === undefined ? undefined : resolve(cwd, flags.output);
  // A path may start here or in the output folder.
  const adopt = flags.adopt.flatMap((path) => [resolve(cwd, path), path]);
  const ws = await open("read", { offline: true });
  const { files, diagnostics } = await generateDocs(ws, { ...flags, folder, adopt });
  const [first, ...pages] = files;
  return {
    json: { format: flags.format, files },
    text: printable(`Wrote ${first}${pages.length > 0 ? ` and ${counted(pages.length, "page")}` : ""}`),
    diagnostics,
  };
};
