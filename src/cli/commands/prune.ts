import type { Command } from "../command.js";

export const command: Command<"prune"> = () => Promise.reject(new Error("prune is not built yet."));
