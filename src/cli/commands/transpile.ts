import { text as readAll } from "node:stream/consumers";
import { hasCode } from "../../core/diagnostic.js";
import { bareWorkspace, transpile } from "../../engine/commands/transpile.js";
import type { Command } from "../command.js";

export const command: Command<"transpile"> = async ({ args, flags, cwd, open, stdin }) => {
  const input =
    args.file === undefined || args.file === "-" ? { text: await readAll(stdin()) } : { cwd, file: args.file };
  const project = await open("read", { offline: true }).catch((error: unknown) => {
    if (hasCode(error, "no-project") && flags.projectDir === undefined) return undefined;
    throw error;
  });
  const ws = project ?? (await bareWorkspace(cwd));
  try {
    const sql = await transpile(ws, input, flags.to);
    return { json: { to: flags.to, sql }, text: sql };
  } finally {
    if (!project) await ws.close();
  }
};
