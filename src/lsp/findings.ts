/** What is wrong with one subject, and the clauses that keep it from being maintained by increments. */
import { asTyped, type Diagnostic, IngotError, isError, orMistakes, warning } from "../core/diagnostic.js";
import { abilitiesOf } from "../core/model/abilities.js";
import { hasTemplates } from "../core/model/strategy.js";
import { type Field, findNamed } from "../core/types.js";
import { type Explanation, explainNode } from "../engine/commands/explain/explain.js";
import { checkPortable } from "../engine/commands/portable.js";
import type { Workspace } from "../engine/workspace.js";
import { hasText, pathOf, type Subject, sqlOf } from "./subjects.js";
import type { View } from "./view.js";

export interface Finding extends Omit<Diagnostic, "severity"> {
  readonly severity?: Diagnostic["severity"] | "hint";
}

function rebuildMarks({ node, maintenance = new Map() }: Explanation): Finding[] {
  return [...maintenance].flatMap(([input, following]): Finding[] => {
    if (following.by !== "whole" || !following.span) return [];
    const span = asTyped(following.span);
    const message = `A change in ${input} rebuilds all of ${node.name}: ${following.why}.`;
    const help = `\`ingot explain ${node.name}\` shows how each input is followed.`;
    return pathOf({ span }) === pathOf(node) ? [{ code: "rebuilt-whole", severity: "hint", message, help, span }] : [];
  });
}

/** Errors where the chosen target is Spark, and warnings where only another is. */
async function unportable(ws: Workspace, name: string): Promise<readonly Diagnostic[]> {
  const isChosen = abilitiesOf(ws.project.target).dialect === "spark";
  if (!isChosen && !ws.project.hasSparkTarget) return [];
  const { findings } = await checkPortable(ws, [name], []);
  return isChosen ? findings : findings.map(warning);
}

/** A check on a column may be on an expression too, which is not judged. */
const lostColumns = ({ project }: Workspace, name: string, columns: readonly Field[]): Finding[] =>
  project.checks.flatMap(({ rule, span }): Finding[] => {
    if (rule.kind !== "column" || rule.node !== name || !/^\w+$/.test(rule.column) || findNamed(columns, rule.column))
      return [];
    const message = `This check is on ${rule.column}, and ${name} has no such column.`;
    return [{ code: "unknown-column", message, help: "Name one of its columns, or remove the check.", span }];
  });

async function examine({ ws, memory }: View, subject: Subject): Promise<Finding[]> {
  const { name, node, body } = subject;
  if (node && (body || node.kind !== "model")) memory.lastColumns.set(name, await ws.columnsOf(name));
  // The compiler has seen a node's SQL for a first build.
  const isMore = !node || (body?.kind === "template" && node.kind === "model" && node.strategy.kind === "load");
  for (const sql of isMore ? (await sqlOf(ws, subject)).slice(node ? 1 : 0) : []) await ws.resolve(sql);
  if (!node || (node.kind === "model" && !body)) return [];
  const explanation = await explainNode(ws, node);
  if (explanation.diagnostics.some(isError)) return [...explanation.diagnostics];
  const lost = lostColumns(ws, name, await ws.columnsOf(name));
  return [...explanation.diagnostics, ...lost, ...(await unportable(ws, name)), ...rebuildMarks(explanation)];
}

/** What is not in a file of the project, as what a generator gave, is shown where the subject is declared. */
function placed({ reading }: View, subject: Subject, finding: Finding): Finding {
  const span = finding.span && asTyped(finding.span);
  return { ...finding, span: span && hasText(subject) && reading.files.has(span.file.path) ? span : subject.span };
}

/** What has no place, or what the target says of its tables, may pass. So may a name that a hook or a macro creates. */
const isUncertain = ({ ws }: View, { code, span }: Finding): boolean =>
  !span ||
  ["query-failed", "missing-table"].includes(code) ||
  (hasTemplates(ws.project) && ["unknown-function", "unknown-table"].includes(code));

/** A mistake in an input is that input's to report. */
export async function findingsOf(view: View, subject: Subject): Promise<Finding[]> {
  const { ws } = view;
  const before = ws.warnings.length;
  const found = await orMistakes(() => examine(view, subject));
  const own = found instanceof IngotError ? found.diagnostics : found;
  return [...own, ...ws.warnings.slice(before)]
    .filter(({ model = subject.name }) => model === subject.name)
    .map((each) => placed(view, subject, isUncertain(view, each) ? { ...each, severity: "warning" } : each));
}
