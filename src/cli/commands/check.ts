import type { Command } from "../command.js";
import { assertionsResult } from "../render/assertions.js";

export const command: Command<"check"> = async (context) => {
  const { flags, open } = context;
  if (flags.portable) return (await import("./check-portable.js")).command(context);
  const { check, writesInTests } = await import("../../engine/commands/test/suite.js");
  const result = assertionsResult(await check(await open("read", { writesIn: writesInTests }), flags), flags.verbose);
  return { ...result, text: result.text || "There are no checks to run." };
};
