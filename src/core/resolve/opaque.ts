/** SQL that ingot could not resolve stays text, with a query in place of each table's name, if the target accepts it. */
import { type Diagnostic, failure, IngotError, wholeFile } from "../diagnostic.js";
import { emptyQuery, outputsOf, selectAll } from "../ir/build.js";
import type { Opaque, Query } from "../ir/nodes.js";
import { type Parser, type TableMention, UNSUPPORTED } from "../syntax/parser.js";
import { edit, origin, type Range, type Spliced, splice } from "../syntax/splice.js";
import { asName } from "../syntax/sugar.js";
import { significant } from "../syntax/tokens.js";
import type { Catalog } from "./catalog.js";
import { defaultAlias, referenceTo } from "./from.js";
import { isMistake, Refusal } from "./mistakes.js";
import type { Language, TypeOracle } from "./oracle.js";
import { openTable } from "./rows.js";
import { inOrder } from "./scope.js";

/** A table's name in the text, and what takes its place. */
interface Hole extends Range {
  readonly rows: Query;
  /** Text that keeps the name as an alias. */
  readonly suffix: string;
}

async function holesIn(
  sql: Spliced,
  tables: readonly TableMention[],
  parser: Parser,
  catalog: Catalog,
): Promise<Hole[]> {
  const tokens = significant(await parser.tokenize(wholeFile("", sql.text)));
  return inOrder(tables, async (table) => {
    const { path, start } = table;
    const first = tokens.findIndex((token) => token.span.start >= start);
    const { end } = tokens[first + 2 * (path.length - 1)]?.span ?? table;
    const reference = referenceTo(path, origin(sql, { start, end }));
    const alias = defaultAlias(reference);
    const rows = selectAll(openTable(await catalog.table(reference), alias, reference.span));
    return { start, end, rows, suffix: table.aliased ? "" : ` AS ${asName(alias)}` };
  });
}

const partsOf = (text: string, holes: readonly Hole[]): Opaque["parts"] => [
  ...holes.flatMap(({ start, rows, suffix }, at) => [text.slice(holes[at - 1]?.end ?? 0, start), rows, suffix]),
  text.slice(holes.at(-1)?.end ?? 0),
];

async function findMistake(sql: Spliced, holes: readonly Hole[], oracle: TypeOracle): Promise<Diagnostic | undefined> {
  const edits = holes.map((hole) => edit(hole, oracle.emptyTable(outputsOf(hole.rows)), hole.suffix));
  const found = await oracle.findMistake(splice(wholeFile("", sql.text), edits));
  return found?.span && { ...found, span: origin(sql, found.span) };
}

/** What looked like a mistake was none, as with a macro that only the target has. */
const knownOnlyToTarget = ({ message, span }: Diagnostic): Diagnostic => ({
  code: UNSUPPORTED,
  message: `Only the target can make sense of this. To ingot: ${message}`,
  help: "Write it with built-in functions or smelt.define, or move it into a view or a table that is rebuilt whole.",
  span,
});

/** `cause` is why it was not resolved. When the target refuses the SQL too, that is thrown. */
export async function keepAsText(
  sql: Spliced,
  cause: Diagnostic,
  catalog: Catalog,
  { parser, oracle }: Language,
): Promise<Opaque> {
  const { tables, columnsDependOnRows } = await parser.parse(sql);
  const holes = await holesIn(sql, tables, parser, catalog);
  const isOurLimit = cause.code === UNSUPPORTED;
  // No macro or table of the target can mend this, so it is not asked.
  if (cause.code === "unknown-column" && (await findMistake(sql, holes, oracle))) throw failure(cause);
  const reason = isOurLimit ? cause : knownOnlyToTarget(cause);
  const query: Opaque = { kind: "opaque", parts: partsOf(sql.text, holes), columns: [], reason, span: sql.source };
  // Where the rows do not matter, the tables need not exist yet.
  const empty = holes.map((hole) => ({ ...hole, rows: emptyQuery(outputsOf(hole.rows)) }));
  try {
    const columns = await catalog.probe(columnsDependOnRows ? query : { ...query, parts: partsOf(sql.text, empty) });
    return { ...query, columns };
  } catch (refusal) {
    if (!(refusal instanceof IngotError) || columnsDependOnRows) throw refusal;
    if (!isOurLimit && !isMistake(refusal)) throw failure(cause);
    const mistake = isOurLimit && (await findMistake(sql, holes, oracle));
    throw mistake ? failure(mistake) : isMistake(refusal) ? new Refusal(refusal.diagnostics) : refusal;
  }
}
