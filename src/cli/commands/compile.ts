import { renderInline, renderQueries, reportOn } from "../../engine/commands/dbt/queries.js";
import { renderModels } from "../../engine/commands/render-models.js";
import type { Command } from "../command.js";
import { badArguments } from "../flags.js";

export const command: Command<"compile"> = async ({ flags, open }) => {
  const { inline, output } = flags;
  if (inline !== undefined && flags.select.length > 0)
    throw badArguments("--inline and --select exclude one another.", "Give one of them.");
  const ws = await open("read");
  if (inline !== undefined) {
    const compiled = await renderInline(ws, inline);
    return { json: { compiled }, text: output === "json" ? JSON.stringify({ compiled }, null, 2) : compiled };
  }
  const models = await renderModels(ws, flags);
  const queries = ws.project.tool?.queries(flags) ?? [];
  const others = await renderQueries(ws, queries);
  const shown = [...models, ...others.filter((_, at) => queries[at]?.isNamed)].filter(
    (each) => each.status === "compiled",
  );
  const texts = shown.map(({ name, sql }) =>
    output === "json" ? JSON.stringify({ node: name, compiled: sql }, null, 2) : `-- ${name}\n${sql.trim()}\n`,
  );
  return {
    json: {
      models: models.map((model) => (model.status === "failed" ? { name: model.name, status: model.status } : model)),
    },
    text: texts.join("\n"),
    report: reportOn([...models, ...others]),
    diagnostics: [...models, ...others].flatMap((each) => (each.status === "failed" ? each.diagnostics : [])),
  };
};
