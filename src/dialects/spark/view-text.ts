/** The tables that a view of Spark's reads. There is no parser for its dialect here, so this goes by the words. */

const comment = String.raw`--.*|/\*[^]*?\*/`;
const text = String.raw`'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"`;
const word = "`(?:``|[^`])*`|[\\p{L}\\d_]+";
const token = new RegExp(String.raw`${comment}|${text}|(?:${word})(?:\s*\.\s*(?:${word}))*|\S`, "gu");

const endsFrom = /^(select|where|group|having|order|sort|cluster|distribute|limit|window|lateral|values)$/;

const pathOf = (name: string): string[] =>
  (name.match(new RegExp(word, "gu")) ?? []).map((part) => part.replace(/^`|`$/g, "").replaceAll("``", "`"));

export function tablesIn(sql: string): string[][] {
  const tokens = (sql.match(token) ?? []).filter((each) => !/^(--|\/\*)/.test(each)).map((each) => each.toLowerCase());
  const ctes = tokens.filter((_, at) => tokens[at + 1] === "as" && tokens[at + 2] === "(").flatMap(pathOf);
  const found: string[][] = [];
  /** For each open bracket: whether a SELECT was seen, and whether its FROM clause is being read. */
  const levels = [{ selects: true, inFrom: false }];
  let expectsTable = false;
  for (const [at, each] of tokens.entries()) {
    const level = levels.at(-1) ?? { selects: true, inFrom: false };
    const isTablePlace: boolean = expectsTable;
    expectsTable = false;
    if (each === "(") {
      levels.push({ selects: false, inFrom: isTablePlace });
      expectsTable = isTablePlace;
    } else if (each === ")") levels.pop();
    else if (each === "with" || endsFrom.test(each)) Object.assign(level, { selects: true, inFrom: false });
    // FROM is also a word of `extract(day FROM t)` and of IS DISTINCT FROM.
    else if (each === "from") level.inFrom = expectsTable = level.selects && tokens[at - 1] !== "distinct";
    else if (each === "join") level.inFrom = expectsTable = true;
    else if (each === ",") expectsTable = level.inFrom;
    else if (isTablePlace && tokens[at + 1] !== "(") found.push(pathOf(each));
  }
  return found.filter((path) => path.length > 1 || path.some((name) => !ctes.includes(name)));
}
