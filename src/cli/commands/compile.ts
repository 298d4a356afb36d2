import { renderModels } from "../../engine/commands/render-models.js";
import type { Command } from "../command.js";

export const command: Command<"compile"> = async ({ flags, open }) => {
  const models = await renderModels(await open("read", { onEvent: undefined }), flags);
  const compiled = models.filter((model) => model.status === "compiled");
  return {
    json: {
      models: models.map((model) => (model.status === "failed" ? { name: model.name, status: model.status } : model)),
    },
    text: compiled.map(({ name, sql }) => `-- ${name}\n${sql.trim()}\n`).join("\n"),
    diagnostics: models.flatMap((model) => (model.status === "failed" ? model.diagnostics : [])),
  };
};
