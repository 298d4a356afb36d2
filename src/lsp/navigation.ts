/** What stands at a place, where that is defined, and where it is used. */

import { lastPart } from "../core/address.js";
import type { ColumnName } from "../core/algebra/column-graph.js";
import { IngotError, orMistakes, type Span } from "../core/diagnostic.js";
import { skipComments } from "../core/frontmatter.js";
import { descendants } from "../core/graph.js";
import type { ColumnSpec, ProjectNode } from "../core/model/project.js";
import { findNamed, sameName } from "../core/types.js";
import { callablesOf, callsIn } from "./calls.js";
import {
  type ColumnReferent,
  holds,
  type Mention,
  type Naming,
  narrowed,
  type Referent,
  samePlace,
  type Trail,
} from "./mentions.js";
import { isReadAs } from "./reading.js";
import { sqlIndexOf } from "./sql-index.js";
import { pathOf, type Subject, subjectOf } from "./subjects.js";
import type { Place, View } from "./view.js";

/** Of those in the file, the last that starts before the place. None if the file could not be read as it is now. */
export function subjectAt({ subjects, reading }: View, { file, offset }: Place): Subject | undefined {
  if (!isReadAs(reading, file)) return undefined;
  const here = subjects.filter((each) => pathOf(each) === file.path).sort((a, b) => a.span.start - b.span.start);
  return here.findLast(({ span }) => span.start <= offset) ?? here[0];
}

const placeOfSpec = ({ span, name }: ColumnSpec): Span => narrowed(span, name);

async function columnsDeclaredIn({ ws }: View, path: string): Promise<Mention[]> {
  const mentions: Mention[] = [];
  for (const node of ws.project.nodes) {
    const specs = node.columns.filter((spec) => pathOf(spec) === path);
    const columns = specs.length > 0 ? await orMistakes(() => ws.columnsOf(node.name)) : [];
    for (const spec of specs) {
      const [input, { name }] = [{ node: node.name, column: spec.name }, spec];
      const type = columns instanceof IngotError ? undefined : findNamed(columns, name)?.type;
      const referent = { kind: "column", name, type, trail: { namings: [], input }, inputs: () => [input] } as const;
      mentions.push({ span: placeOfSpec(spec), referent });
    }
  }
  return mentions;
}

/** A model is mentioned by its settings and its first word, and a source by the first line of its declaration. */
function headOf({ span, body }: Subject): Span {
  const { text } = span.file;
  const start = skipComments(text, body?.kind === "sql" && body.sql.file.text === text ? body.sql.start : span.start);
  const [head = ""] = (body ? /^(?:\{\{.*?\}\}\s*)?\w*/s : /^.*/).exec(text.slice(start)) ?? [];
  return { ...span, end: start + head.length };
}

/** The narrowest of those that hold the place. */
export async function mentionAt(view: View, place: Place): Promise<Mention | undefined> {
  const [{ file, offset }, subject] = [place, subjectAt(view, place)];
  const isRead = isReadAs(view.reading, file);
  const mentions: Mention[] = [
    ...(await callsIn(view, [file])),
    ...(subject ? (await sqlIndexOf(view, subject)).mentions : []),
    ...(isRead ? await columnsDeclaredIn(view, file.path) : []),
    ...(isRead ? callablesOf(view.ws.project).map((referent) => ({ span: placeOfCallable(referent), referent })) : []),
    ...(subject?.node ? [{ span: headOf(subject), referent: { kind: "node", node: subject.node } as const }] : []),
  ];
  const sizeOf = ({ span }: Mention): number => span.end - span.start;
  return mentions.filter(({ span }) => holds(span, file.path, offset)).sort((a, b) => sizeOf(a) - sizeOf(b))[0];
}

const placeOfCallable = ({ span, name }: Pick<Referent & { kind: "table" }, "span" | "name">): Span =>
  narrowed(span, lastPart(name));

interface Step extends Naming {
  /** Whose it is, once the trail has left the SQL where it began. */
  readonly node?: string | undefined;
}

async function stepsInto(view: View, { node: name, column }: ColumnName, seen: readonly string[]): Promise<Step[]> {
  const node = seen.includes(name) ? undefined : view.ws.compiler.find(name);
  if (!node) return [];
  const output = findNamed((await sqlIndexOf(view, subjectOf(node))).outputs, column);
  const steps = output ? await stepsOf(view, output.trail, [...seen, name]) : [];
  const spec = findNamed(node.columns, column);
  const declared = { span: spec ? placeOfSpec(spec) : startOf(node), isStar: false };
  return (steps.length > 0 ? steps : [declared]).map((step: Step) => ({ ...step, node: step.node ?? name }));
}

/** The whole trail, through the inputs too. */
const stepsOf = async (view: View, { namings, input }: Trail, seen: readonly string[] = []): Promise<Step[]> => [
  ...namings,
  ...(input ? await stepsInto(view, input, seen) : []),
];

/** A star only passes a column on. */
async function namingOf(view: View, { trail }: ColumnReferent): Promise<Step | undefined> {
  const steps = await stepsOf(view, trail);
  return steps.find(({ isStar }) => !isStar) ?? steps.at(-1);
}

const startOf = ({ span }: ProjectNode): Span => ({ ...span, end: span.start });

/** SQL that a generator gave is in no file, so the generator stands for it. */
function inFile({ subjects }: View, span: Span): Span {
  const generated = subjects.find(({ body }) => body?.kind === "sql" && body.sql.file.path === span.file.path);
  return generated && pathOf(generated) !== span.file.path ? generated.span : span;
}

export async function definitionOf(view: View, referent: Referent): Promise<Span | undefined> {
  if (referent.kind === "node") return startOf(referent.node);
  if (referent.kind !== "column") return referent.kind === "table" ? referent.span : placeOfCallable(referent);
  const naming = await namingOf(view, referent);
  return naming && inFile(view, naming.span);
}

/** The subjects that may read these nodes, or with `atAnyDepth` what is made of them. */
function readersOf({ ws, subjects }: View, name: string, atAnyDepth: boolean): Subject[] {
  const names = atAnyDepth ? descendants(ws.graph, [name]) : new Set([name, ...ws.graph.readersOf(name)]);
  return subjects.filter((subject) => !subject.node || names.has(subject.name));
}

async function mentionsIn(view: View, subjects: readonly Subject[]): Promise<Mention[]> {
  const mentions: Mention[] = [];
  for (const subject of subjects) mentions.push(...(await sqlIndexOf(view, subject)).mentions);
  return mentions.filter(({ isAlias }) => !isAlias);
}

/** The names whose trail passes through where it is named. */
async function usesOfColumn(view: View, column: ColumnReferent, home: Subject | undefined): Promise<Mention[]> {
  const naming = await namingOf(view, column);
  const owner = naming?.node ?? home?.name;
  if (!naming || owner === undefined) return [];
  // A macro may write a name that the model's own text lacks.
  const mayHaveIt = ({ body }: Subject): boolean =>
    body?.kind !== "sql" || body.sql.file.text.toLowerCase().includes(column.name.toLowerCase().replaceAll('"', '""'));
  const uses: Mention[] = [];
  for (const mention of await mentionsIn(view, readersOf(view, owner, true).filter(mayHaveIt))) {
    const { referent } = mention;
    const steps =
      referent.kind === "column" && sameName(referent.name, column.name) ? await stepsOf(view, referent.trail) : [];
    if (steps.some(({ span }) => samePlace(span, naming.span))) uses.push(mention);
  }
  return uses;
}

async function usesOf(view: View, referent: Referent, home: Subject | undefined): Promise<Mention[]> {
  const files = [...view.reading.files.values()];
  if (referent.kind === "column") return usesOfColumn(view, referent, home);
  if (referent.kind !== "node") {
    const all = referent.kind === "table" ? await mentionsIn(view, home ? [home] : []) : await callsIn(view, files);
    return all.filter(({ referent: other }) => "span" in other && samePlace(other.span, referent.span));
  }
  const inSql = await mentionsIn(view, readersOf(view, referent.node.name, false));
  const all = [...inSql, ...(await callsIn(view, files))];
  return all.filter(({ referent: other }) => other.kind === "node" && other.node.name === referent.node.name);
}

/** Where the cursor is on no name, those of the node that the file defines. */
export async function referencesAt(view: View, place: Place, withDefinition: boolean): Promise<Span[]> {
  const home = subjectAt(view, place);
  const referent = (await mentionAt(view, place))?.referent ?? (home?.node && { kind: "node", node: home.node });
  if (!referent) return [];
  const definition = await definitionOf(view, referent);
  const uses = (await usesOf(view, referent, home)).flatMap(({ span }) =>
    view.reading.replaced.get(span.file.path)?.isAligned === false ? [] : inFile(view, span),
  );
  const isDefinition = (span: Span): boolean => definition !== undefined && samePlace(span, definition);
  const all = [...(withDefinition && definition ? [definition] : []), ...uses.filter((span) => !isDefinition(span))];
  return [...new Map(all.map((span) => [`${span.start} ${span.file.path}`, span])).values()];
}
