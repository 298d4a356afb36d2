import { resolve } from "node:path";
import { counted } from "../../core/counted.js";
import { describe } from "../../engine/commands/describe/describe.js";
import { descriptionText } from "../../engine/commands/describe/description.js";
import { checkOutput, keepFromSeeds } from "../../engine/commands/query/output.js";
import type { Command } from "../command.js";
import { badArguments } from "../flags.js";
import { printable } from "../render/text.js";
import { writeFile } from "./query.js";

export const command: Command<"describe"> = async ({ flags, open, cwd, write }) => {
  if (flags.env !== undefined)
    throw badArguments("describe is of a target, and not of an environment.", "Leave out --env.");
  const ws = await open("read");
  const output = flags.output === undefined ? undefined : resolve(cwd, flags.output);
  if (output !== undefined) checkOutput(ws.project, output, flags.output ?? output);
  const description = await describe(ws);
  const text = descriptionText(description);
  if (output === undefined) {
    await write(text);
    return {};
  }
  await writeFile(output, (sink) => sink(text));
  keepFromSeeds(ws.project, output);
  const [tables, sources] = [description.tables.filter(({ record }) => record).length, description.sources.length];
  return {
    json: { output, tables, sources },
    text: printable(`Described ${counted(tables, "table")} and ${counted(sources, "source")} in ${flags.output}.`),
  };
};
