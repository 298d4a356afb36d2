/** The documentation as markdown: an index, and a page for each model, seed and source. */
import { digest } from "../../../core/fingerprint.js";
import { type Evidence, engineNames, type Figure, type Followed, type Page } from "../../../site/data.js";
import { SIGNATURE } from "./seal.js";

const oneLine = (text: string): string => text.trim().split(/\s+/).join(" ");

/** Prose that stays prose. An underscore inside a word starts no emphasis, so it is left alone. */
const plain = (text: string): string =>
  oneLine(text)
    .replace(/[<&]/g, (character) => (character === "<" ? "&lt;" : "&amp;"))
    .replace(/[\\`*[\]~$]|(?<![\p{L}\d])_|_(?![\p{L}\d])|^[-+#>=]|(?<=^\d+)[.)]/gu, "\\$&");

/** More backticks than the text has in a row. */
export const fenceFor = (text: string, fewest: number): string =>
  "`".repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), fewest));

function code(text: string): string {
  const [fence, space] = [fenceFor(text, 1), text.includes("`") ? " " : ""];
  return text && fence + space + oneLine(text) + space + fence;
}

const table = (headings: readonly string[], rows: readonly (readonly string[])[]): string[] =>
  rows.length === 0
    ? []
    : [
        [headings, headings.map(() => "---"), ...rows]
          .map((row) => `| ${row.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`)
          .join("\n"),
      ];

const list = (items: readonly string[]): string[] =>
  items.length === 0 ? [] : [items.map((item) => `- ${item}`).join("\n")];

const section = (title: string, blocks: readonly string[]): string[] =>
  blocks.length === 0 ? [] : [`## ${title}`, ...blocks];

/** A name that is not safe as a file's, or that differs from another only by case, gets a digest beside it. */
function fileNames(pages: readonly Page[]): ReadonlyMap<string, string> {
  const taken = new Set<string>();
  return new Map(
    pages.map(({ name }) => {
      const safe = name.replace(/^\.|[^\w.-]/g, "_").slice(0, 120);
      const stem = safe === name && !taken.has(safe.toLowerCase()) ? safe : `${safe}-${digest([name])}`;
      taken.add(stem.toLowerCase());
      return [name, `${stem}.md`];
    }),
  );
}

const evidenceRow = ({ place, sql, says }: Evidence): string[] => [
  code(place),
  sql === undefined ? "(assumed)" : code(sql),
  plain(says),
];

const figureBlocks = ({ label, clauses }: Figure): string[] => [
  `**${plain(label)}**`,
  ...table(["Place", "Clause", "What it says"], clauses.map(evidenceRow)),
];

type Link = (name: string) => string;

const followedRow = ({ input, how, why = "", clause }: Followed, link: Link): string[] => [
  link(input),
  plain(how),
  plain(why) + (clause ? ` (${code(clause.place)}: ${code(clause.sql)})` : ""),
];

function pageBlocks(page: Page, readers: readonly string[], link: Link): string[] {
  const links = (label: string, names: readonly string[]): string[] =>
    names.length === 0 ? [] : [`${label}: ${names.map(link).join(", ")}`];
  const { description = "", upkeep, problems, reads, lateness, assumptions, aggregates, columns, listings } = page;
  return [
    `# ${code(page.name)}`,
    ...description.split(/\n\s*\n/).map(plain),
    ...list([
      `Built as: ${plain(page.nature)}`,
      ...(upkeep ? [`Method: ${upkeep.method}`] : []),
      ...(upkeep?.keys.length ? [`Keys: ${upkeep.keys.map(code).join(", ")}`] : []),
      ...page.facts.map(([label, value]) => `${label}: ${code(value)}`),
      ...(page.tags.length > 0 ? [`Tags: ${page.tags.map(code).join(", ")}`] : []),
      ...links(
        "Inputs",
        page.inputs.map(({ name }) => name),
      ),
      ...links("Readers", readers),
    ]),
    ...section(
      "Problems",
      list(
        problems.map(
          ({ severity, place = "", message, help }) => `${severity} ${code(place)}: ${plain(message)} ${plain(help)}`,
        ),
      ),
    ),
    ...section(
      "Columns",
      table(
        ["Column", "Type", "Description"],
        columns.map(({ name, type, description }) => [code(name), code(type), plain(description)]),
      ),
    ),
    ...section(
      "Maintenance",
      table(["Input", "A change is followed", "Why"], upkeep?.followed.map((each) => followedRow(each, link)) ?? []),
    ),
    ...section(
      "Reach",
      reads.flatMap(({ input, reach, figures }) => [`### ${link(input)}: ${reach}`, ...figures.flatMap(figureBlocks)]),
    ),
    ...section("Lateness", lateness ? figureBlocks(lateness) : []),
    ...section("Windows", list(page.windows.map(plain))),
    ...section(
      "Assumptions",
      list(assumptions.map(({ says, place, checked }) => `${plain(says)} (${code(place)}). ${checked}`)),
    ),
    ...section(
      "Decomposition",
      table(
        ["Aggregate", "Partial", "Combine", "Finish"],
        aggregates.map(({ sql, steps }) => [sql, ...steps.map(([, step]) => step)].map(code)),
      ),
    ),
    ...section(
      "SQL",
      listings.flatMap(({ engine, sql, problem = "" }) => [
        `### ${engineNames[engine]}`,
        sql === undefined ? plain(problem) : `${fenceFor(sql, 3)}sql\n${sql}\n${fenceFor(sql, 3)}`,
      ]),
    ),
  ];
}

const documentOf = (blocks: readonly string[]): string =>
  `${[`<!-- ${SIGNATURE} -->`, ...blocks].filter(Boolean).join("\n\n")}\n`;

/** Each file's text, by its path in the output folder. */
export function markdownFiles(project: string, pages: readonly Page[]): Map<string, string> {
  const files = fileNames(pages);
  const linkFrom =
    (folder: string): Link =>
    (name) =>
      files.has(name) ? `[${code(name)}](${folder}${files.get(name)})` : code(name);
  const rows = pages.map(({ name, nature, inputs, description = "" }) => [
    linkFrom("models/")(name),
    plain(nature),
    inputs.map((input) => code(input.name) + (input.label && ` (${input.label})`)).join(", "),
    plain(description),
  ]);
  const index = [`# ${plain(project)}`, ...table(["Name", "Built as", "Inputs and reach", "Description"], rows)];
  const readersOf = (input: string): string[] =>
    pages.filter(({ inputs }) => inputs.some(({ name }) => name === input)).map(({ name }) => name);
  return new Map([
    ["index.md", documentOf(index)],
    ...pages.map((page): [string, string] => [
      `models/${files.get(page.name)}`,
      documentOf(pageBlocks(page, readersOf(page.name), linkFrom(""))),
    ]),
  ]);
}
