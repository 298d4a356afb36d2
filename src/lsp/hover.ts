/** What is shown for a name, in Markdown. */

import { type ColumnName, columnLabel } from "../core/algebra/column-graph.js";
import { IngotError, orMistakes, placeOf } from "../core/diagnostic.js";
import type { ProjectNode } from "../core/model/project.js";
import { isBroken } from "../core/resolve/broken.js";
import { UNNAMED } from "../core/syntax/mend.js";
import { type Field, findNamed, typeText } from "../core/types.js";
import { fenceFor } from "../engine/commands/docs/markdown.js";
import { type Explanation, explainNode } from "../engine/commands/explain/explain.js";
import { followingText, whyText } from "../engine/commands/explain/maintenance.js";
import { natureOf, reachText } from "../engine/commands/explain/wording.js";
import { originsOfColumn } from "../engine/commands/lineage.js";
import type { ColumnReferent, Referent } from "./mentions.js";
import type { View } from "./view.js";

function code(text: string): string {
  const [fence, pad] = [fenceFor(text, 1), text.includes("`") ? " " : ""];
  return `${fence}${pad}${text.replaceAll("\n", " ")}${pad}${fence}`;
}

const block = (text: string): string => `${fenceFor(text, 3)}sql\n${text}\n${fenceFor(text, 3)}`;

/** An underscore inside a word means nothing to Markdown. */
const escaped = (text: string): string => text.trim().replace(/[\\`*[\]<>#|~&]|\b_|_\b/g, "\\$&");

function columnsBlock(columns: readonly Field[]): string[] {
  const known = columns.filter(({ name }) => name !== "*" && !name.startsWith(UNNAMED));
  const width = Math.max(...known.map(({ name }) => name.length));
  const lines = known.map(({ name, type }) => `${name.padEnd(width)}  ${isBroken(type) ? "?" : typeText(type)}`);
  return lines.length > 0 ? [block(lines.join("\n"))] : [];
}

/** A secret is hidden first, since it could not be found once it is escaped. */
const plain = ({ ws }: View, text: string): string => escaped(ws.secrets.hide(text));

function upkeepOf(view: View, { maintenance = new Map(), increments }: Explanation): string[] {
  const lines = [...maintenance].map(([input, following]) => {
    const bound = following.by === "partitions" ? increments?.bounds.find((each) => each.input === input) : undefined;
    const detail = following.by === "whole" ? whyText(following) : bound && reachText(bound);
    return `- ${code(input)}: ${plain(view, followingText(following) + (detail ? ` (${detail})` : ""))}`;
  });
  return lines.length > 0 ? [["A change in each input is followed:", ...lines].join("\n")] : [];
}

async function aboutNode(view: View, node: ProjectNode): Promise<string[]> {
  const { ws, memory } = view;
  const found = await orMistakes(async () => [await ws.columnsOf(node.name), await explainNode(ws, node)] as const);
  const bare: Explanation = { node, inputs: [], diagnostics: [] };
  const [columns, explanation] = found instanceof IngotError ? [memory.lastColumns.get(node.name) ?? [], bare] : found;
  return [
    `${code(node.name)}: ${plain(view, natureOf(explanation))}`,
    ...(node.description ? [plain(view, node.description)] : []),
    ...(found instanceof IngotError ? [`It has a mistake: ${plain(view, found.message.split("\n")[0] ?? "")}`] : []),
    ...upkeepOf(view, explanation),
    ...columnsBlock(columns),
  ];
}

const listOf = (title: string, columns: readonly ColumnName[]): string[] =>
  columns.length > 0 ? [`${title} ${[...new Set(columns.map(columnLabel))].map(code).join(", ")}.`] : [];

async function aboutColumn(view: View, { name, type, trail, inputs }: ColumnReferent): Promise<string[]> {
  const [{ ws }, direct] = [view, inputs()];
  const behind: ColumnName[] = [];
  for (const column of direct) {
    const found = await orMistakes(() => originsOfColumn(ws, column));
    if (!(found instanceof IngotError)) behind.push(...found);
  }
  const declared = trail.input && ws.compiler.find(trail.input.node)?.columns;
  const description = findNamed(declared ?? [], name)?.description;
  return [
    block(type ? `${name} ${typeText(type)}` : name),
    ...(description ? [plain(view, description)] : []),
    ...listOf(trail.input ? "From" : "Computed from", direct),
    ...listOf(
      "Originally from",
      behind.filter(({ node }) => ws.compiler.find(node)?.kind !== "model"),
    ),
  ];
}

export async function hoverOf(view: View, referent: Referent): Promise<string> {
  const parts =
    referent.kind === "node"
      ? await aboutNode(view, referent.node)
      : referent.kind === "column"
        ? await aboutColumn(view, referent)
        : referent.kind === "table"
          ? [code(referent.name), ...columnsBlock(referent.columns)]
          : [block(referent.signature), `A ${referent.kind}, defined at ${code(placeOf(referent.span))}.`];
  return view.ws.secrets.hide(parts.join("\n\n"));
}
