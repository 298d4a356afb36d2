/**
 * Makes unfinished SQL parse, so that its names can be looked up. A SELECT that does not parse is cut down to what gives
 * names their meaning: its CTEs, its tables, its output names, and the names and subqueries in its expressions.
 * The result is never run.
 */
import type { Span } from "../diagnostic.js";
import { quoteName } from "../quote.js";
import { isSymbol, isWord, type Token } from "../token.js";
import { type Group, nested, type Piece, tokenOf } from "./brackets.js";
import { edit, edited, type Part, splice } from "./splice.js";
import { isOneOf, significant, spanOf, wordSet } from "./tokens.js";

export type Parses = (sql: Span) => Promise<boolean>;

const copy = (tokens: readonly Token[]): Part => splice(spanOf(tokens));
const joined = (lists: readonly Part[][], between: string): Part[] =>
  lists.flatMap((list, at) => (at === 0 ? list : [between, ...list]));

const isNameWord = (piece: Piece | undefined): piece is Token =>
  piece?.kind === "word" && (/["\P{ASCII}]/u.test(piece.text) || quoteName(piece.text) === piece.text);

/** The tokens of the dotted name that starts here, which may end in a star. */
function nameFrom(pieces: readonly Piece[], at: number): Token[] {
  const [word, dot, next] = [pieces[at], tokenOf(pieces[at + 1]), tokenOf(pieces[at + 2])];
  if (!isNameWord(word)) return [];
  if (!dot || !next || !isSymbol(dot, ".")) return [word];
  const rest = isSymbol(next, "*") ? [next] : nameFrom(pieces, at + 2);
  return rest.length > 0 ? [word, dot, ...rest] : [word];
}

/** Each piece that `starts` is the first of a list. */
function cut(pieces: readonly Piece[], starts: (token: Token | undefined, at: number) => boolean): Piece[][] {
  const lists: Piece[][] = [[]];
  for (const [at, piece] of pieces.entries()) {
    if (starts(tokenOf(piece), at)) lists.push([]);
    lists.at(-1)?.push(piece);
  }
  return lists;
}

const listed = (pieces: readonly Piece[]): Piece[][] =>
  cut(pieces, (token) => isSymbol(token, ",")).map((list, at) => list.slice(at === 0 ? 0 : 1));

const clauseWords = wordSet("select from pivot unpivot join on using where group having qualify window order limit");
const setWords = wordSet("union intersect except");
const quantifiers = wordSet("distinct all lateral");

/** The parts of each subquery. */
type Subqueries = (group: Group) => Part[];

function operandsIn(pieces: readonly Piece[], subquery: Subqueries): Part[][] {
  return pieces.flatMap((piece, at): Part[][] => {
    if (piece.kind === "group")
      return piece.isQuery ? [["EXISTS ", ...subquery(piece)]] : operandsIn(piece.pieces, subquery);
    const [name, before] = [nameFrom(pieces, at), tokenOf(pieces[at - 1])];
    const isPart = isSymbol(before, ".") || isSymbol(before, "::") || isWord(before, "as");
    const isCall = pieces[at + name.length]?.kind === "group";
    return name.length === 0 || isPart || isCall || isSymbol(name.at(-1), "*") ? [] : [[copy(name)]];
  });
}

const rowOf = (pieces: readonly Piece[], subquery: Subqueries): Part[] => [
  "row(",
  ...joined([["NULL"], ...operandsIn(pieces, subquery)], ", "),
  ")",
];

/** Starts the name of each column that mending adds. */
export const UNNAMED = "_ingot_unnamed";

const endsValue = (piece: Piece | undefined): boolean =>
  piece !== undefined &&
  (["group", "number", "string"].includes(piece.kind) || isWord(tokenOf(piece), "end") || isNameWord(piece));

function itemOf(pieces: readonly Piece[], subquery: Subqueries): Part[] {
  const [first, last, before] = [tokenOf(pieces[0]), pieces.at(-1), pieces.at(-2)];
  const name = first && isSymbol(first, "*") ? [first] : nameFrom(pieces, 0);
  const row = rowOf(pieces, subquery);
  if (name.length === pieces.length) return [copy(name)];
  if (isSymbol(name.at(-1), "*")) return [copy(name), ", ", ...row, ` AS ${UNNAMED}`];
  const hasAs = isWord(tokenOf(before), "as");
  if (!isNameWord(last) || !(hasAs || endsValue(before))) return [...row, ` AS ${UNNAMED}`];
  return [...(hasAs && name.length + 2 === pieces.length ? [copy(name)] : row), " AS ", copy([last])];
}

/** A list in parentheses as it stands, unless it ends in the middle of a member. */
function finished(piece: Piece | undefined): Part[] | undefined {
  if (piece?.kind !== "group") return undefined;
  if (piece.tokens.length === 0) return ["()"];
  return endsValue(piece.pieces.at(-1)) || isSymbol(piece.tokens.at(-1), "]")
    ? ["(", copy(piece.tokens), ")"]
    : undefined;
}

function tableOf(pieces: readonly Piece[], subquery: Subqueries): Part[][] {
  const [first, name] = [pieces[0], nameFrom(pieces, 0)];
  const args =
    name.length > 0 && pieces[name.length]?.kind === "group" ? pieces.slice(name.length, name.length + 1) : [];
  const after = pieces.slice(Math.max(1, name.length) + args.length);
  const [alias, columns] = after.slice(isWord(tokenOf(after[0]), "as") ? 1 : 0);
  const suffix = isNameWord(alias) ? [" AS ", copy([alias]), ...(finished(columns) ?? [])] : [];
  if (first?.kind === "group") return first.isQuery ? [[...subquery(first), ...suffix]] : [];
  if (name.length === 0 || isSymbol(name.at(-1), "*")) return [];
  const call = args.length === 0 ? [] : finished(args[0]);
  return [
    call ? [copy(name), ...call, ...suffix] : ["(SELECT ", ...rowOf(args, subquery), ` AS ${UNNAMED})`, ...suffix],
  ];
}

function selectOf(pieces: readonly Piece[], subquery: Subqueries): Part[] {
  const clauses = cut(
    pieces,
    (token, at) =>
      isOneOf(token, clauseWords) && !(isWord(token, "from") && isWord(tokenOf(pieces[at - 1]), "distinct") && at > 2),
  );
  const isAmong = ([first]: readonly Piece[], words: string): boolean => isOneOf(tokenOf(first), wordSet(words));
  const membersOf = (words: string): Piece[][] =>
    clauses
      .filter((clause) => isAmong(clause, words))
      .flatMap((clause) => listed(clause.slice(isOneOf(tokenOf(clause[1]), quantifiers) ? 2 : 1)));
  const items = membersOf("select").flatMap((item) => (item.length > 0 ? [itemOf(item, subquery)] : []));
  const tables = membersOf("from pivot unpivot join").flatMap((table) => tableOf(table, subquery));
  // A word such as ON is no operand, and keeps the name before it from passing for a call.
  const others = clauses.filter((clause) => !isAmong(clause, "select from join")).flat();
  return [
    ...["SELECT ", ...joined(items.length > 0 ? items : [[tables.length > 0 ? "*" : "NULL"]], ", ")],
    ...(tables.length > 0 ? [" FROM ", ...joined(tables, ", ")] : []),
    ...[" WHERE ", ...rowOf(others, subquery), " IS NULL"],
  ];
}

function queryOf(pieces: readonly Piece[], subquery: Subqueries): Part[] {
  const hasCtes = isWord(tokenOf(pieces[0]), "with");
  const isRecursive = hasCtes && isWord(tokenOf(pieces[1]), "recursive");
  const [head = [], ...rest] = hasCtes ? cut(pieces, (token) => isOneOf(token, clauseWords)) : [[], pieces];
  const ctes = listed(head.slice(isRecursive ? 2 : 1)).flatMap(([name, ...others]): Part[][] => {
    const groups = others.filter((piece) => piece.kind === "group");
    const [names, body] = [groups.find(({ isQuery }) => !isQuery)?.tokens ?? [], groups.find(({ isQuery }) => isQuery)];
    if (!isNameWord(name) || !body) return [];
    return [[copy([name]), ...(names.length > 0 ? ["(", copy(names), ")"] : []), " AS ", ...subquery(body)]];
  });
  const branches = cut(rest.flat(), (token) => isOneOf(token, setWords)).map((branch) => selectOf(branch, subquery));
  const start = ctes.length > 0 ? [isRecursive ? "WITH RECURSIVE " : "WITH ", ...joined(ctes, ", "), " "] : [];
  return [...start, ...joined(branches, " UNION ALL ")];
}

const subqueriesIn = ({ pieces }: Group): Group[] =>
  pieces.flatMap((piece) => (piece.kind !== "group" ? [] : piece.isQuery ? piece : subqueriesIn(piece)));

async function partsOf(group: Group, parses: Parses): Promise<Part[]> {
  if (group.tokens.length > 0 && (await parses(spanOf(group.tokens)))) return [copy(group.tokens)];
  const inner = new Map<Group, Part[]>();
  for (const each of subqueriesIn(group)) inner.set(each, await partsOf(each, parses));
  return queryOf(group.pieces, (each) => ["(", ...(inner.get(each) ?? []), ")"]);
}

/** Of SQL that does not parse. The result nearly always does. */
export async function mended(sql: Span, tokens: readonly Token[], parses: Parses): Promise<Span> {
  return edited(sql, [edit(sql, ...(await partsOf(nested(significant(tokens)), parses)))]);
}
