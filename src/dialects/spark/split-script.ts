/** Spark takes one statement at a time. Its quoting is not the model dialect's, so that tokenizer cannot find their ends. */

function afterQuoted(sql: string, start: number): number {
  const quote = sql[start];
  const isRaw = quote === "`" || (/^r$/i.test(sql[start - 1] ?? "") && !/\w/.test(sql[start - 2] ?? ""));
  let at = start + 1;
  while (at < sql.length && sql[at] !== quote) at += sql[at] === "\\" && !isRaw ? 2 : 1;
  return at + 1;
}

function afterBlockComment(sql: string, start: number): number {
  let [at, depth] = [start + 2, 1];
  while (at < sql.length && depth > 0) {
    const step = Number(sql.startsWith("/*", at)) - Number(sql.startsWith("*/", at));
    depth += step;
    at += step === 0 ? 1 : 2;
  }
  return at;
}

/** Without those that hold only comments. A BEGIN block has semicolons of its own, so it runs to the end. */
export function splitScript(sql: string): string[] {
  const statements: string[] = [];
  let start: number | undefined;
  for (let at = 0; at <= sql.length; ) {
    const char = sql[at] ?? ";";
    if (sql.startsWith("--", at)) at = `${sql}\n`.indexOf("\n", at);
    else if (sql.startsWith("/*", at)) at = Math.min(afterBlockComment(sql, at), sql.length);
    else if (char === ";") {
      if (start !== undefined) statements.push(sql.slice(start, at).trimEnd());
      start = undefined;
      at++;
    } else if (
      start === undefined &&
      sql
        .slice(at, at + 6)
        .trimEnd()
        .toUpperCase() === "BEGIN"
    ) {
      return [...statements, sql.slice(at)];
    } else {
      if (char.trim()) start ??= at;
      at = "'\"`".includes(char) ? Math.min(afterQuoted(sql, at), sql.length) : at + 1;
    }
  }
  return statements;
}
