import type { Command } from "../command.js";

export const command: Command<"freshness"> = () => Promise.reject(new Error("freshness is not built yet."));
