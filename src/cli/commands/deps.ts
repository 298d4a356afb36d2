import { deps } from "../../engine/commands/dbt/project.js";
import type { Command } from "../command.js";
import { printable } from "../render/text.js";

export const command: Command<"deps"> = async ({ flags, options }) => {
  const { packages, warnings } = await deps(options);
  const lines = packages.map(({ name, from, version }) =>
    printable(`${flags.lock ? "Locked" : "Installed"} ${name} from ${from}${version ? ` at ${version}` : ""}`),
  );
  return { json: { packages }, text: lines.join("\n") || "No packages are declared.", diagnostics: warnings };
};
