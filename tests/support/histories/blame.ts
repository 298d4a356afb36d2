/** Narrows a failure to one model, and tells only the part of the history that bears on it. */
import type { History, Model, Step } from "./history.js";

export class ModelFailure extends Error {
  constructor(
    readonly model: string,
    problem: string,
  ) {
    super(`${model} ${problem}`);
  }
}

/** The rows that are in `these` more often than in `those`. */
function surplus(these: readonly string[], those: readonly string[]): string[] {
  const left = [...these];
  for (const row of those) if (left.includes(row)) left.splice(left.indexOf(row), 1);
  return left;
}

/** Throws for the first of the tables whose rows differ. Each row starts with the name of its table. */
export function expectSameRows(names: readonly string[], stored: string[], rebuilt: string[], dir: string): void {
  if (stored.join("\n") === rebuilt.join("\n")) return;
  for (const name of names) {
    const [actual, expected] = [stored, rebuilt].map((rows) => rows.filter((row) => row.startsWith(`${name} `)));
    const lines = [
      ...surplus(actual, expected).map((row) => `  extra:   ${row}`),
      ...surplus(expected, actual).map((row) => `  missing: ${row}`),
    ];
    if (lines.length > 0) throw new ModelFailure(name, `differs from its rebuild in ${dir}:\n${lines.join("\n")}`);
  }
  throw new Error(`Rows of no known table differ in ${dir}.`);
}

const words = (sql: string): string[] => sql.match(/\w+/g) ?? [];

/** The model's name, and every word in any edition of it or of a model that it rests on. */
function namesBehind(name: string, editions: readonly Model[]): Set<string> {
  const names = new Set([name]);
  // A set's loop also visits what is added on the way.
  for (const known of names)
    for (const { sql } of editions.filter((model) => model.name === known))
      for (const word of words(sql)) names.add(word);
  return names;
}

const toldModel = ({ name, frontmatter, sql }: Model): string =>
  `${name} (${frontmatter.replaceAll("\n", "; ")}):\n  ${sql}`;

function toldStep(step: Step): string {
  if (step.kind === "edit") return `edit ${toldModel(step.model)}`;
  return step.kind === "change" ? `${step.sql};` : JSON.stringify(step);
}

/** The table that a step is about, if it is about one. */
function subjectOf(step: Step): string | undefined {
  if (step.kind === "edit") return step.model.name;
  return "sql" in step ? step.sql.match(/(?:INTO|FROM|UPDATE|TABLE|VIEW) (\w+)/)?.[1] : undefined;
}

/** The history as text: all of it, or with `culprit` only that model and what it rests on. */
export function told({ sources, models, steps }: History, culprit?: string): string {
  const edits = steps.flatMap((step) => (step.kind === "edit" ? step.model : []));
  const names = culprit && namesBehind(culprit, [...models, ...edits]);
  const matters = (name?: string) => !names || !name || names.has(name);
  return [
    ...sources.filter(({ name }) => matters(name)).map((source) => JSON.stringify(source)),
    ...models.filter(({ name }) => matters(name)).map(toldModel),
    ...steps.filter((step) => matters(subjectOf(step))).map(toldStep),
  ].join("\n");
}
