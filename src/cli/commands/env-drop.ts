import { counted } from "../../core/counted.js";
import { dropEnvironment } from "../../engine/commands/env/drop.js";
import type { Command } from "../command.js";

export const command: Command<"env drop"> = async ({ args, open }) => {
  const { name, holdings } = await dropEnvironment(await open("write", { environment: undefined }), args.environment);
  return {
    json: { environment: name, models: holdings.map(({ node }) => node) },
    text: `Dropped environment ${name}, which held ${counted(holdings.length, "model")}.`,
  };
};
