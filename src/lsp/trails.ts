/** Follows the columns of one surveyed query back through its CTEs and subqueries. */
import { type InputOf, inputColumnsOf } from "../core/algebra/input-columns.js";
import { lineageOf } from "../core/algebra/lineage.js";
import { asTyped, type Span } from "../core/diagnostic.js";
import { outputsOf } from "../core/ir/build.js";
import type { Column, Expr, FromItem, Item, Query } from "../core/ir/nodes.js";
import { queryOf } from "../core/ir/walk.js";
import { memoized } from "../core/memo.js";
import { isBroken } from "../core/resolve/broken.js";
import type { Survey } from "../core/resolve/survey.js";
import { UNNAMED } from "../core/syntax/mend.js";
import { isSymbol, isWord, type Token, unquoted } from "../core/token.js";
import { sameName } from "../core/types.js";
import { type ColumnReferent, narrowed, type Trail } from "./mentions.js";

export type Written = Survey["items"][number];

export interface Trails {
  /** As the user typed it. In a template's tag, that is the word if it stands there. */
  placeOf(token: Token): Span;
  /** The tokens of the dotted name that starts a span. None where a function's body or the parser gave it. */
  wordsAt(span: Span): Token[];
  aliasOf(written: Written): Token | undefined;
  ownerOf(column: Column): FromItem | undefined;
  ofOutput(query: Query, position: number): Trail;
  /** Of an item of a select list, or of what a name stands for. */
  referentOf(entry: Item): ColumnReferent;
}

const uncast = (expr: Expr): Expr => (expr.kind === "cast" && expr.mode === "implicit" ? uncast(expr.operand) : expr);

function indexed<Key, Value>(pairs: readonly (readonly [Key, Value])[]): (key: Key) => readonly Value[] {
  const values = memoized((_key: Key): Value[] => []);
  for (const [key, value] of pairs) values(key).push(value);
  return values;
}

export function trailsOf({ query, ctes, items, owners, tokens, isMended }: Survey, inputOf: InputOf): Trails {
  const roots = [query ?? [], ctes.map((cte) => cte.query)].flat();
  const [lineage, inputColumns] = [memoized(lineageOf), memoized((root: Query) => inputColumnsOf(root, inputOf))];
  const outputs = memoized(outputsOf);
  const code = tokens.filter(({ kind }) => kind !== "comment");
  const positions = new Map(code.map(({ span }, at) => [span.start, at]));
  const placesOfWord = indexed(code.map((token, at) => [unquoted(token), at]));
  const itemsOf = indexed(items.map((written) => [uncast(written.item.expr), written]));
  const isHere = ({ file }: Span): boolean => file === code[0]?.span.file;
  const placeOf = (token: Token): Span => narrowed(asTyped(token.span), unquoted(token));

  function wordsAt(span: Span): Token[] {
    const words: Token[] = [];
    for (let at = (isHere(span) ? positions.get(span.start) : undefined) ?? code.length; ; at += 2) {
      const token = code[at];
      if (token?.kind === "word") words.push(token);
      if (token?.kind !== "word" || code[at + 1]?.text !== ".") return words;
    }
  }

  /** The parser gives an alias no place. It follows its expression, or stands before it with a colon. */
  function aliasOf({ node }: Written): Token | undefined {
    const { alias, expr } = node;
    if (alias === undefined || alias === UNNAMED) return undefined;
    const isIt = (token: Token | undefined): boolean => token !== undefined && unquoted(token) === alias;
    const places = placesOfWord(alias);
    const likely = places.filter((at) => isWord(code[at - 1], "as") || isSymbol(code[at - 1], ")"));
    // A call of a function has the place of that function's body, so its alias is told by its turn.
    if (!isHere(expr.span)) {
      const namesakes = new Set(items.map((each) => each.node).filter((each) => each.alias === alias));
      return code[likely[[...namesakes].indexOf(node)] ?? -1];
    }
    const first = positions.get(expr.span.start) ?? 0;
    if (isSymbol(code[first - 1], ":") && isIt(code[first - 2])) return code[first - 2];
    const follows = (at: number): boolean => (code[at]?.span.start ?? 0) >= expr.span.end;
    const next = places.find((at) => follows(at) && !follows(at - 1));
    return code[next ?? likely.find(follows) ?? places.find(follows) ?? -1];
  }

  // The resolver wraps a query in subqueries of its own, which no text gave.
  const ownerOf = (column: Column): FromItem | undefined =>
    owners.get(column) ?? roots.flatMap((root) => lineage(root).ownerOf(column) ?? [])[0];

  function ofExpr(expr: Expr): Trail {
    const owner = expr.kind === "column" ? ownerOf(expr.column) : undefined;
    if (!owner || expr.kind !== "column") return { namings: [] };
    const [node, inner, position] = [inputOf(owner), queryOf(owner), owner.columns.indexOf(expr.column)];
    const { name: column } = (inner && outputs(inner)[position]) ?? expr.column;
    if (node !== undefined) return { namings: [], input: { node, column } };
    if (inner) return ofOutput(inner, position);
    return { namings: [{ span: narrowed(asTyped(owner.span), column), isStar: false }] };
  }

  function ofItem({ name, expr }: Item): Trail {
    const written = itemsOf(uncast(expr)).find(({ item }) => sameName(item.name, name));
    const value = uncast(expr);
    if (!written) return ofExpr(value);
    const { node } = written;
    const word = aliasOf(written) ?? (node.expr.kind === "name" ? wordsAt(node.expr.span).at(-1) : undefined);
    const span = word ? placeOf(word) : narrowed(asTyped(node.expr.span), name);
    const isPassedOn = value.kind === "column" && sameName(value.column.name, name);
    const rest = isPassedOn ? ofExpr(value) : { namings: [] };
    return { ...rest, namings: [{ span, isStar: isPassedOn && node.expr.kind === "star" }, ...rest.namings] };
  }

  /** The first branch of a set operation gives the names. */
  function ofOutput(of: Query, position: number): Trail {
    const first = of.kind === "set" ? of.branches[0] : of.kind === "recursive" ? of.anchor : undefined;
    const item = of.kind === "select" ? of.items[position] : undefined;
    return first ? ofOutput(first, position) : item ? ofItem(item) : { namings: [] };
  }

  const referentOf = memoized((entry: Item): ColumnReferent => {
    const { name, expr } = entry;
    const trail = ofItem(entry);
    const isKnown = !isBroken(expr.type) && (!isMended || trail.input !== undefined || expr.type.kind !== "STRUCT");
    const inputs = () => roots.flatMap((root) => inputColumns(root).behind([expr]));
    return { kind: "column", name, type: isKnown ? expr.type : undefined, trail, inputs };
  });

  return { placeOf, wordsAt, aliasOf, ownerOf, ofOutput, referentOf };
}
