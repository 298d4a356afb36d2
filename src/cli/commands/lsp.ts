import { Writable } from "node:stream";
import { serve } from "../../lsp/server.js";
import type { Command } from "../command.js";
import { badArguments } from "../flags.js";

export const command: Command<"lsp"> = async ({ flags, options, stdin, write }) => {
  if (flags.json) throw badArguments("The language server speaks its protocol on stdout.", "Leave out --json.");
  if (flags.env !== undefined)
    throw badArguments(
      "The language server examines files, which are the same in every environment.",
      "Leave out --env.",
    );
  const output = new Writable({ write: (chunk, _encoding, done) => void write(chunk).then(() => done(), done) });
  await serve(stdin(), output, { ...options, onEvent: undefined });
  return {};
};
