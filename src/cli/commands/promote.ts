import { counted } from "../../core/counted.js";
import { promote } from "../../engine/commands/env/promote.js";
import type { Command } from "../command.js";
import { printable } from "../render/text.js";

export const command: Command<"promote"> = async ({ args: { environment }, flags, open }) => {
  const { dryRun } = flags;
  const { moved, leftOut } = await promote(
    await open(dryRun ? "read" : "write", { environment, mayBeNew: false }),
    flags,
  );
  const models = counted(moved.length, "model");
  const lines = [
    ...moved.map(({ name, partly }) => `${name}${partly ? " (stale outside the windows that were run)" : ""}`),
    ...(leftOut.length > 0 ? [`Not built in the environment, and may be stale afterwards: ${leftOut.join(", ")}`] : []),
    dryRun
      ? `${models} would move from ${environment} into production.`
      : `${models} moved into production, and ${environment} is dropped. \`ingot run\` catches up with what arrived meanwhile.`,
  ];
  return {
    json: { environment, dry_run: dryRun, models: moved, left_out: leftOut },
    text: lines.map(printable).join("\n"),
  };
};
