/**
 * What the SQL that a template gave reads. Another tool's model reads the target as it is, with whatever was not
 * selected left as it was, so every name is bound to what the target holds now, and not to the project's files.
 */
import { statSync } from "node:fs";
import { resolve } from "node:path";
import type { Reader } from "../backends/backend.js";
import { stampOf } from "../backends/files/listing.js";
import { type Span, textOf, wholeFile } from "../core/diagnostic.js";
import { digest } from "../core/fingerprint.js";
import { scan, selectAll } from "../core/ir/build.js";
import type { Scan } from "../core/ir/nodes.js";
import { abilitiesOf } from "../core/model/abilities.js";
import type { ProjectNode } from "../core/model/project.js";
import { quoteText } from "../core/quote.js";
import { type TableName, tableLabel, tableName } from "../core/relation.js";
import type { Mentions } from "../core/resolve/mentions.js";
import type { TableInfo } from "../core/result.js";
import { type Field, types, typeText } from "../core/types.js";
import type { CompileContext } from "./context.js";
import { type Database, queryOfView } from "./database.js";
import { namesOf } from "./names.js";

/** What a run knows, and the compiler does not. */
export interface Surroundings extends Pick<Reader, "describe" | "rows"> {
  shapeOf(table: TableName, node: ProjectNode | undefined): Promise<TableInfo | undefined>;
  /** The SQL from which a run made the node's view, if that is still as the run left it. */
  viewSql(node: ProjectNode): Promise<string | undefined>;
  /** The views of the target, as they are by now. */
  database(): Database;
  /** Why the node's table cannot be relied on to hold still, if it cannot. */
  doubtAbout(node: ProjectNode): string | undefined;
}

export interface Binding {
  readonly path: readonly string[];
  readonly input: string;
  readonly table: TableName;
  readonly columns: readonly Field[];
  readonly view?: Look | undefined;
}

export interface Look {
  readonly sql: Span;
  /** Changes with its SQL, that of the views behind it, the columns of its inputs and the stamps of its files. */
  readonly code: string;
  readonly bindings: readonly Binding[];
  /** These three count what is behind its views too. */
  readonly scans: readonly Scan[];
  readonly functions: readonly string[];
  /** Why it cannot be kept by key, though it can be seen to be fresh. */
  readonly obstacle: string | undefined;
}

/** Something that no run can watch may change the rows. */
export class Unseen extends Error {}

const mentionsOf = ({ compiler, frontEnd }: CompileContext, owner: string, sql: Span): Promise<Mentions> =>
  compiler.kept(`mentions of ${owner}`, digest(textOf(sql)), "mentions", () => frontEnd.mentions(sql));

/** DuckDB lists the files, so they are the ones that it will read. */
async function stampsOf(ws: CompileContext, { rows }: Surroundings, path: string): Promise<string[]> {
  if (/^(\w{2,}:\/\/|~)/.test(path) || !abilitiesOf(ws.project.target).isEmbedded)
    throw new Unseen("it reads a remote file");
  const glob = scan({ kind: "external", sql: `glob(${quoteText(path)})` }, [{ name: "file", type: types.VARCHAR }]);
  const files = (await rows(selectAll(glob))).rows.map(([file]) => resolve(file ?? "")).sort();
  const stamps = files.map((file) => {
    const stats = statSync(file, { bigint: true, throwIfNoEntry: false });
    return stats?.isFile() ? `${file} ${stampOf(stats)}` : "";
  });
  if (stamps.length === 0 || stamps.includes("")) throw new Unseen(`no plain file matches ${path}`);
  return stamps;
}

/** `owner` is the model whose SQL it is. Throws `Unseen`. */
export function lookAt(ws: CompileContext, around: Surroundings, owner: string, sql: Span): Promise<Look> {
  const names = namesOf(ws.project);
  const { isDatabase } = abilitiesOf(ws.project.target);

  async function viewLook(binding: Binding, node: ProjectNode | undefined, within: readonly string[]): Promise<Look> {
    const { input, table } = binding;
    if (within.includes(input)) throw new Unseen(`the view ${input} reads itself`);
    const own = node && (await around.viewSql(node));
    const stored = own === undefined && isDatabase ? await around.database().definition(table) : undefined;
    const text = own ?? (stored && queryOfView(stored));
    if (text === undefined) throw new Unseen(`ingot cannot see into the view ${input}`);
    const found = await look(input, wholeFile(`<view ${input}>`, text), [...within, input], table);
    // What DuckDB prints of a view tells what it reads. It need not give the same rows.
    return own === undefined ? { ...found, obstacle: `it reads ${input}, a view that ingot did not make` } : found;
  }

  /** A bare name is looked for beside the view that has it, and then where the session looks. */
  async function tableAt(path: readonly string[], home: TableName | undefined): Promise<TableName | undefined> {
    const [name = "", ...rest] = path;
    if (rest.length > 0 || !isDatabase) return names.table(path);
    return home && (await around.describe({ ...home, name })) ? { ...home, name } : tableName("main", name);
  }

  const bindings = new Map<string, Promise<Binding>>();
  async function bind(path: readonly string[], within: readonly string[], home?: TableName): Promise<Binding> {
    const named = await tableAt(path, home);
    if (!named) throw new Unseen(`it reads ${path.join(".")}`);
    const node = names.at(named);
    const table = node?.table ?? names.local(named);
    const input = node?.name ?? tableLabel(table);
    const bound = async (): Promise<Binding> => {
      const info = await around.shapeOf(table, node);
      if (!info) throw new Unseen(node ? `${input} is not there yet` : `it reads ${input}, which is no stored table`);
      const doubt = node && around.doubtAbout(node);
      if (doubt) throw new Unseen(doubt);
      const tagged = info.columns.find(({ type }) => /\b(UNION\(|VARIANT\b)/.test(typeText(type)));
      if (tagged) throw new Unseen(`a row's hash would miss a change in the type of ${input}.${tagged.name}`);
      const binding = { path, input, table, columns: info.columns };
      return info.kind === "table" ? binding : { ...binding, view: await viewLook(binding, node, within) };
    };
    const known = (within.includes(input) ? undefined : bindings.get(input)) ?? bound();
    bindings.set(input, known);
    return { ...(await known), path };
  }

  async function look(name: string, text: Span, within: readonly string[], home?: TableName): Promise<Look> {
    const { code, tables, files, functions, unseen } = await mentionsOf(ws, name, text);
    if (unseen) throw new Unseen(home ? `in ${name}, ${unseen}` : unseen);
    const [bound, stamps]: [Binding[], string[]] = [[], []];
    for (const path of tables) bound.push(await bind(path, within, home));
    for (const path of files) stamps.push(digest(await stampsOf(ws, around, path)));
    const views = bound.flatMap(({ view }) => view ?? []);
    const scans = bound.flatMap(({ view, table, columns, input }) => view?.scans ?? scan(table, columns, { input }));
    return {
      sql: text,
      code: digest([code, stamps, bound.map(({ input, columns, view }) => [input, columns, view?.code])]),
      bindings: bound,
      scans: [...new Map(scans.map((each) => [each.input, each])).values()],
      functions: [...new Set([...functions, ...views.flatMap((view) => view.functions)])],
      obstacle: files.length > 0 ? "it reads files by their path" : views.find((view) => view.obstacle)?.obstacle,
    };
  }

  return look(owner, sql, []);
}
