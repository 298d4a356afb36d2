/** What `diff` found, as a review comment in GitHub's Markdown. */
import { counted } from "../../core/counted.js";
import { type Diagnostic, distinct, isError, isWritten, placeOf } from "../../core/diagnostic.js";
import { tableLabel } from "../../core/relation.js";
import { type DiffResult, isEdited, type ModelDiff } from "../../engine/commands/diff/result.js";
import { fenceFor } from "../../engine/commands/docs/markdown.js";
import {
  columnLine,
  effectText,
  extentText,
  isListed,
  otherChanges,
  statusText,
  summaryOf,
  unknownIn,
  whyLines,
} from "./diff.js";
import { script } from "./run.js";
import { printable, printableLines } from "./text.js";

/** A comment may have 65,536 characters. These are bytes, and leave room for a line or two of the caller's. */
const BUDGET = 64_000;
/** So that no one name or model takes the room of all others. */
const LONGEST_TEXT = 600;
const LONGEST_SCRIPT = 8_000;
const MOST_IN_CELL = 12;

function cut(text: string, length: number): string {
  const characters = [...text.slice(0, 2 * length + 1)];
  return characters.length > length ? `${characters.slice(0, length).join("")}…` : text;
}

/** All of the user's text goes in here: in a code span, GitHub makes no markup, link, mention or emoji of it. */
function code(given: string): string {
  const text = cut(printable(given), LONGEST_TEXT) || " ";
  const [fence, space] = [fenceFor(text, 1), /^[` ]|[` ]$/.test(text) ? " " : ""];
  return fence + space + text + space + fence;
}

const some = (items: readonly string[], separator: string): string =>
  [
    ...items.slice(0, MOST_IN_CELL),
    ...(items.length > MOST_IN_CELL ? [`and ${items.length - MOST_IN_CELL} more`] : []),
  ].join(separator);

const row = (cells: readonly string[]): string => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;

/** The lines around its items stay, and items are left out from the end. */
interface Section {
  readonly head: readonly string[];
  readonly items: readonly string[];
  readonly tail?: readonly string[];
  /** Begins each line of its own, as in a quotation. */
  readonly margin?: string;
}

const tableHead = (title: string, headings: readonly string[]): string[] => [
  `### ${title}`,
  "",
  row(headings),
  row(headings.map(() => "---")),
];

function losses({ models, removed }: DiffResult, warnings: readonly Diagnostic[]): Section {
  const items = [
    ...models.flatMap(({ name, needs }) =>
      needs.map(
        ({ flag, why, help }) =>
          `${code(name)}: a run refuses without ${code(flag)}. ${code(help ? `${why} ${help}` : why)}`,
      ),
    ),
    ...models.flatMap(({ name, risk }) => (risk ? `${code(name)}: ${code(risk)}` : [])),
    ...distinct(warnings).flatMap((each) => (each.code === "history-left" ? code(`${each.message} ${each.help}`) : [])),
    ...removed.flatMap(({ table, history }) =>
      history
        ? `${code(tableLabel(table))}: its model is removed, and no rebuild gives back its rows. ${code(history)}`
        : [],
    ),
  ];
  const head = ["> [!CAUTION]", `> **History or data is at stake in ${counted(items.length, "place")}.**`, ">"];
  return { head, items: items.map((item) => `> - ${item}`), margin: "> " };
}

function doubts(result: DiffResult, warnings: readonly Diagnostic[]): Section {
  const found = distinct([
    ...result.diagnostics.filter(isError),
    ...warnings.filter(({ code }) => code === "not-described"),
  ]);
  const where = ({ span, model }: Diagnostic): string =>
    isWritten(span) ? `${code(placeOf(span))}: ` : model ? `${code(model)}: ` : "";
  const unknown = unknownIn(result).map(({ name }) => code(name));
  const items = [
    ...(unknown.length > 0 ? [`What becomes of ${some(unknown, ", ")} is not known.`] : []),
    ...found.map((each) => where(each) + code(`${each.message} ${each.help}`.replace(/\s*\n\s*/g, " "))),
  ];
  return { head: ["### Errors and unknowns", ""], items: items.map((item) => `- ${item}`) };
}

function workCell({ work, migration, restsOnUndescribed }: ModelDiff): string {
  if (restsOnUndescribed) return "not known";
  if (!work) return "nothing";
  const why = [...(migration?.obstacles ?? []), ...whyLines(work)];
  return [extentText(work).replaceAll("[", "\\["), some(why.map(code), "<br>")].filter(Boolean).join("<br>");
}

const modelRow = (model: ModelDiff): string =>
  row([
    code(model.name),
    [
      `${statusText(model).replace(" of a change", "")}${model.kind === "seed" ? " seed" : ""}`,
      ...otherChanges(model).map(code),
    ].join("<br>"),
    some(
      model.columns.map((column) => code(columnLine(column))),
      "<br>",
    ),
    model.effect ? effectText(model.effect, (names) => some(names.map(code), ", ")) : "",
    workCell(model),
  ]);

function changes({ models }: DiffResult): Section {
  const listed = models.filter(isListed);
  return {
    head: tableHead("Models", ["Model", "Change", "Columns", "May differ", "To compute, at most"]),
    items: [...listed.filter(isEdited), ...listed.filter((model) => !isEdited(model))].map(modelRow),
  };
}

const removals = ({ removed }: DiffResult): Section => ({
  head: ["### Removed", "", "No run drops these tables.", ""],
  items: removed.map(({ table }) => `- ${code(tableLabel(table))}`),
});

function statements({ models }: DiffResult): Section {
  const items = models.flatMap(({ name, migration }) => {
    const sql = cut(printableLines(script(migration?.statements ?? []).join("\n")), LONGEST_SCRIPT);
    const fence = fenceFor(sql, 3);
    return sql ? `\n${code(name)}\n\n${fence}sql\n${sql}\n${fence}` : [];
  });
  return {
    head: ["<details><summary>Statements that alter the tables</summary>"],
    items,
    tail: ["", "</details>"],
  };
}

const sizeOf = (lines: readonly string[]): number => lines.reduce((sum, line) => sum + Buffer.byteLength(line) + 1, 0);

/** As many of its items as fit. */
function linesOf({ head, items, tail = [], margin = "" }: Section, room: number): string[] {
  const whole = [...head, ...items, ...tail, ""];
  if (sizeOf(whole) <= room) return whole;
  const more = (count: number): string[] => [
    margin.trim(),
    `${margin}And ${count} more, which \`ingot diff --json\` lists.`,
  ];
  let left = room - sizeOf([...head, ...more(items.length), ...tail, ""]);
  const shown = items.filter((item) => {
    left -= sizeOf([item]);
    return left >= 0;
  });
  return [...head, ...shown, ...more(items.length - shown.length), ...tail, ""];
}

/** What a section leaves to each that follows it. */
const RESERVE = 4_000;

export function diffMarkdown(result: DiffResult, target: string, warnings: readonly Diagnostic[]): string {
  const sections = [
    losses(result, warnings),
    doubts(result, warnings),
    changes(result),
    removals(result),
    statements(result),
  ].filter(({ items }) => items.length > 0);
  const lines = [`## Changes to ${code(target)}`, "", summaryOf(result), ""];
  for (const [at, section] of sections.entries())
    lines.push(...linesOf(section, BUDGET - sizeOf(lines) - RESERVE * (sections.length - at - 1)));
  return lines.join("\n");
}
