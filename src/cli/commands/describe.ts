import type { Command } from "../command.js";

export const command: Command<"describe"> = () => Promise.reject(new Error("describe is not built yet."));
