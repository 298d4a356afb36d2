/** What a native model's hooks must not do, since a table would then differ from its rebuild. It is read from their tokens. */

import { namesOf } from "../../../compiler/names.js";
import { isQuery } from "../../../compiler/verbatim.js";
import { type Diagnostic, textOf, warning, wholeFile } from "../../../core/diagnostic.js";
import { ancestors } from "../../../core/graph.js";
import { hookSteps } from "../../../core/maintain/hooks.js";
import { maintainerOf } from "../../../core/maintain/table.js";
import { abilitiesOf } from "../../../core/model/abilities.js";
import type { Model } from "../../../core/model/project.js";
import { isCompanion, type TableName, tableLabel } from "../../../core/relation.js";
import { changedBy, effectOf } from "../../../core/syntax/effects.js";
import { significant, spanOf } from "../../../core/syntax/tokens.js";
import { splitTokens, type Token } from "../../../core/token.js";
import { sameName } from "../../../core/types.js";
import type { Workspace } from "../../workspace.js";

/** Its message follows the name of the hook. */
type Finding = Pick<Diagnostic, "code" | "message" | "help" | "severity">;

const refusal = (message: string, help: string): Finding => ({ code: "bad-hook", message, help });

/** The models that read it, as a source or by its name alone. */
function readersOf({ project, graph }: Workspace, table: TableName): string[] {
  const names = namesOf(project);
  const isIt = (other: TableName | undefined): boolean =>
    other !== undefined && names.keyOf(other) === names.keyOf(table);
  const sources = project.nodes.filter((node) => node.kind === "source" && isIt(node.table));
  const direct = [...graph.outside].filter(([, { tables }]) => tables.some(({ path }) => isIt(names.table(path))));
  return [...sources.flatMap(({ name }) => graph.readersOf(name)), ...direct.map(([name]) => name)];
}

function ofWrite(ws: Workspace, model: Model, when: "before" | "after", table: TableName): Finding | undefined {
  const [names, label] = [namesOf(ws.project), tableLabel(table)];
  const node = names.at(table);
  const { isDerived } = maintainerOf(model);
  if (isCompanion(table) || sameName(table.schema, "_ingot"))
    return refusal(`changes ${label}, which is ingot's own.`, "Remove that statement.");
  if (node?.name === model.name) {
    if (when === "after" || !isDerived) return undefined;
    return refusal("changes its table, after the run has decided what to write there.", "Remove that statement.");
  }
  if (node && node.kind !== "source")
    return refusal(`changes ${label}, the table of ${node.name}.`, `Make that change in ${node.name} itself.`);
  const [readers, upstream] = [readersOf(ws, table), ancestors(ws.graph, [model.name])];
  if (isDerived && readers.some((name) => upstream.has(name)))
    return refusal(`changes ${label}, which the model rests on.`, "Change that table before the run, or in a model.");
  const others = readers.filter((name) => name !== model.name);
  if (others.length === 0) return undefined;
  return warning({
    code: "hook-writes-input",
    message: `changes ${label}, so ${others.join(", ")} may be stale when the run ends.`,
    help: "The next run catches up.",
  });
}

async function ofStatement(
  ws: Workspace,
  model: Model,
  when: "before" | "after",
  statement: readonly Token[],
): Promise<Finding | undefined> {
  const { target } = ws.project;
  const { isEmbedded, isDatabase } = abilitiesOf(target);
  const text = textOf(spanOf(statement));
  if (isEmbedded && !isDatabase && !(await isQuery(ws, spanOf(statement)))) {
    const help = `Give it only to the other targets, as in ${when === "before" ? "pre_hook" : "post_hook"}: {TARGET: SQL}.`;
    return refusal(`is no query, and ${target.name} is a lake: it has no database that could keep the change.`, help);
  }
  if (effectOf(statement).setting && /^(set|reset|use|pragma\s+\w+\s*=)/i.test(text))
    return refusal(
      "changes a setting on which rows may depend.",
      "Set it for the whole target, so that a run can tell.",
    );
  const path = changedBy(statement);
  // A hook's session on DuckDB looks in main, whatever the target's schema.
  const table = path && namesOf(ws.project).table(isDatabase && path.length === 1 ? ["main", ...path] : path);
  return table && ofWrite(ws, model, when, table);
}

export async function findingsOfHooks(ws: Workspace, model: Model): Promise<Diagnostic[]> {
  const found: Diagnostic[] = [];
  for (const when of ["before", "after"] as const) {
    for (const { sql, hook, span } of hookSteps(model, when)) {
      const tokens = significant(await ws.frontEnd.tokenize(wholeFile("<generated>", sql)));
      for (const statement of splitTokens(tokens, ";").filter((each) => each.length > 0)) {
        const finding = await ofStatement(ws, model, when, statement);
        if (finding) found.push({ ...finding, message: `${hook} ${finding.message}`, span });
      }
    }
  }
  return found;
}
