/** Explanations for the terminal: a line for each input of each model, or one model in full. */
import { isError, placeOf } from "../../core/diagnostic.js";
import { formatInterval } from "../../core/interval.js";
import { zoneText } from "../../core/time.js";
import type { Bound, Side } from "../../engine/commands/explain/bounds.js";
import { type Explanation, promisesOf, type Trusted } from "../../engine/commands/explain/explain.js";
import { quoteOf } from "../../engine/commands/explain/json.js";
import { followingText, whyText } from "../../engine/commands/explain/maintenance.js";
import {
  checkedText,
  natureOf,
  reachText,
  readText,
  stepsOf,
  windowSentences,
} from "../../engine/commands/explain/wording.js";
import { renderTable } from "./table.js";
import { painter, printable } from "./text.js";

function notesOf({ increments, diagnostics }: Explanation): string[] {
  if (diagnostics.some(isError)) return ["refused"];
  return [
    ...(increments?.lateness ? [`lateness ${formatInterval(increments.lateness.length)}`] : []),
    ...(increments?.ordered ? ["ordered"] : []),
  ];
}

export function renderOverview(explanations: readonly Explanation[]): string {
  if (explanations.length === 0) return "Nothing is selected.";
  const rows = explanations.flatMap((explanation, at) => {
    const { node, inputs, increments, maintenance } = explanation;
    const followed = [...(maintenance ?? [])].map(([input, each]) => [input, followingText(each)]);
    const reads =
      increments?.bounds.map((bound) => [bound.input, reachText(bound)]) ??
      (followed.length > 0 ? followed : inputs.map((name) => [name, ""]));
    const [first = ["", ""], ...rest] = reads;
    const nature = [natureOf(explanation), ...notesOf(explanation)].join("; ");
    return [[at + 1, node.name, nature, ...first], ...rest.map((read) => ["", "", "", ...read])];
  });
  const table = renderTable([{ name: "#", align: "right" }, "model", "built as", "reads", "reach"], rows);
  return `${table}\n\n\`ingot explain MODEL\` shows the clauses behind each number.`;
}

/** Both ends of a long clause are kept: a window has its frame at the end. */
const [HEAD, TAIL] = [50, 130];

const indent = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`);
const clipped = (text: string): string =>
  text.length > HEAD + TAIL ? `${text.slice(0, HEAD)} ... ${text.slice(-TAIL)}` : text;

const sideLines = (label: string, { length, clauses }: Side): string[] => [
  `${label} ${formatInterval(length)}`,
  ...indent(
    clauses.flatMap(({ span, says, assumed }) =>
      assumed
        ? `${placeOf(span)}: assumed: ${says}`
        : [`${placeOf(span)}: ${says}`, `    ${clipped(quoteOf(span).text)}`],
    ),
  ),
];

function boundLines(bound: Bound): string[] {
  const { input, clock, bands } = bound;
  if (bands.length === 0) return [`${input}: whole, since ${clock ? "a full scan is allowed" : "it has no clock"}`];
  const details = bands.flatMap((band) => {
    const sides = [...sideLines("before", band.before), ...sideLines("after", band.after)];
    return bands.length === 1
      ? sides
      : [`${readText(band)}, at ${band.places.map(placeOf).join(", ")}`, ...indent(sides)];
  });
  return [`${input}${clock ? ` (${clock.column}${zoneText(clock)})` : ""}: ${reachText(bound)}`, ...indent(details)];
}

const trustedLines = ({ says, span, checkedBy }: Trusted): string[] => [
  says,
  ...indent([placeOf(span), checkedText[checkedBy]]),
];

const changeLines = ({ maintenance }: Explanation): string[] =>
  [...(maintenance ?? [])].flatMap(([input, each]) => [
    `${input}: ${followingText(each)}`,
    ...(each.by === "whole"
      ? indent([whyText(each), ...(each.span ? [`    ${clipped(quoteOf(each.span).text)}`] : [])])
      : []),
  ]);

const foldingLines = ({ folding }: Explanation): string[] =>
  folding?.parts.flatMap((part) => [
    `${placeOf(part.span)}: ${clipped(quoteOf(part.span).text)}`,
    ...indent(stepsOf(part).map(([step, sql]) => step.padEnd(9) + sql)),
  ]) ?? [];

export function renderExplanation(explanation: Explanation, color: boolean): string {
  const { node, inputs, increments } = explanation;
  const assumed = (increments?.assumptions ?? promisesOf(node)).flatMap(trustedLines);
  const sections = Object.entries({
    [increments ? "Reach" : "Reads"]: increments?.bounds.flatMap(boundLines) ?? inputs,
    "A change is followed": changeLines(explanation),
    Lateness: increments?.lateness ? sideLines("A partition can gain rows for", increments.lateness) : [],
    Decomposition: foldingLines(explanation),
    Windows: windowSentences(explanation),
    Assumptions: increments && assumed.length === 0 ? ["None: the reach follows from the SQL alone."] : assumed,
  }).filter(([, lines]) => lines.length > 0);
  const bold = (text: string): string => painter(color)("bold", printable(text));
  return [
    `${bold(node.name)}: ${printable([natureOf(explanation), ...notesOf(explanation)].join("; "))}`,
    printable(node.span.file.path),
    ...sections.flatMap(([title, lines]) => ["", bold(title), ...indent(lines.map(printable))]),
  ].join("\n");
}
