/** What a native model's hooks must not do, since a table would then differ from its rebuild. It is read from their tokens. */

import { namesOf } from "../../../compiler/names.js";
import { isQuery } from "../../../compiler/verbatim.js";
import { type Diagnostic, textOf, warning, wholeFile } from "../../../core/diagnostic.js";
import { ancestors } from "../../../core/graph.js";
import { hookSteps } from "../../../core/maintain/hooks.js";
import { maintainerOf } from "../../../core/maintain/table.js";
import { abilitiesOf } from "../../../core/model/abilities.js";
import type { Model } from "../../../core/model/project.js";
import type { Plan } from "../../../core/plan/plan.js";
import { companionTable, isCompanion, type TableName, tableLabel } from "../../../core/relation.js";
import { changedBy, effectOf } from "../../../core/syntax/effects.js";
import { significant, spanOf } from "../../../core/syntax/tokens.js";
import { isSymbol, isWord, splitTokens, type Token, unquoted } from "../../../core/token.js";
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

function changedTable({ project }: Workspace, statement: readonly Token[]): TableName | undefined {
  const path = changedBy(statement);
  // A hook's session on DuckDB looks in main, whatever the target's schema.
  return (
    path &&
    namesOf(project).table(abilitiesOf(project.target).isDatabase && path.length === 1 ? ["main", ...path] : path)
  );
}

function ofSchema({ project }: Workspace, statement: readonly Token[]): Finding | undefined {
  const [verb, what, ...rest] = statement;
  if (!(isWord(verb, "drop") || isWord(verb, "alter")) || !(isWord(what, "schema") || isWord(what, "database")))
    return undefined;
  const inUse = ["_ingot", ...project.nodes.flatMap(({ table }) => [table.schema, companionTable(table, "").schema])];
  const schema = inUse.find((name) => rest.some((token) => sameName(unquoted(token), name)));
  return schema === undefined
    ? undefined
    : refusal(`changes the schema ${schema}, which the project's tables are in.`, "Remove that statement.");
}

async function ofMacro(ws: Workspace, { body }: Model, statement: readonly Token[]): Promise<Finding | undefined> {
  const { macro } = effectOf(statement);
  const tokens = macro && body.kind === "sql" ? significant(await ws.frontEnd.tokenize(body.sql)) : [];
  const isCalled = tokens.some((token, at) => sameName(unquoted(token), macro ?? "") && isSymbol(tokens[at + 1], "("));
  return isCalled
    ? refusal(`defines ${macro}, which the model calls.`, "Define it as a function of the project.")
    : undefined;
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
  if (isWord(statement[0], "rollback") || isWord(statement[0], "abort"))
    return refusal("would undo the model's write, and not its record.", "To stop the write, call error('why').");
  const table = changedTable(ws, statement);
  return table ? ofWrite(ws, model, when, table) : (ofSchema(ws, statement) ?? ofMacro(ws, model, statement));
}

async function statementsOf({ frontEnd }: Workspace, sql: string): Promise<readonly (readonly Token[])[]> {
  const tokens = significant(await frontEnd.tokenize(wholeFile("<generated>", sql)));
  return splitTokens(tokens, ";").filter((each) => each.length > 0);
}

/** For a promotion. What a hook does to its model's own rows it has done in the environment. */
export async function hooksBesideRows(ws: Workspace, model: Model, when: "before" | "after"): Promise<Plan> {
  const isOwn = (table: TableName | undefined): boolean =>
    table !== undefined && namesOf(ws.project).at(table)?.name === model.name;
  const steps = hookSteps(model, when).map(async (step) =>
    (await statementsOf(ws, step.sql))
      .filter((statement) => !isOwn(changedTable(ws, statement)))
      .map((statement) => ({ ...step, sql: textOf(spanOf(statement)) })),
  );
  return (await Promise.all(steps)).flat();
}

export async function findingsOfHooks(ws: Workspace, model: Model): Promise<Diagnostic[]> {
  const found: Diagnostic[] = [];
  for (const when of ["before", "after"] as const) {
    for (const { sql, hook, span } of hookSteps(model, when)) {
      for (const statement of await statementsOf(ws, sql)) {
        const finding = await ofStatement(ws, model, when, statement);
        if (finding) found.push({ ...finding, message: `${hook} ${finding.message}`, span });
      }
    }
  }
  return found;
}
