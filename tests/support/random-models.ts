/**
 * Seeded models over the tables of reach.ts. Every relation has a key `k`, a number `v` and two times `t` and `u`, any
 * of which may be NULL, so that constructs stack freely. No result depends on the order of ties.
 */
import type { Clock, Grain } from "../../src/core/time.js";

export interface RandomModel {
  readonly sql: string;
  /** The same in plain DuckDB, which ignores a frame on LAG and LEAD. */
  readonly plain: string;
  readonly clock: Clock;
}

export function randomModel(seed: number): RandomModel {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  const below = (count: number): number => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) % count;
  };
  const pick = <T>(...options: T[]): T => options[below(options.length)];
  const one = (...options: (() => string)[]): string => pick(...options)();
  const maybe = (text: string): string => pick(text, "");
  const ctes: string[] = [];
  const neighbours = new Map<string, string>();

  const length = () =>
    `INTERVAL '${pick("1 day", "1 day", "2 days", "3 days", "6 hours", "30 minutes", "36 hours", "1 microsecond", "0 days", pick("1 week", "1 month"))}'`;
  const unit = () => pick("hour", "day", "day", "day", "week", "month");
  const moved = (time: string): string =>
    one(
      () => time,
      () => time,
      () => `(${time} ${pick("+", "-")} ${length()})`,
      () => `date_trunc('${unit()}', ${time})`,
      () => `(${time}::DATE ${pick("+", "-")} ${below(3)})`,
      () => `${time}::DATE`,
      () => `time_bucket(INTERVAL '${pick("5 hours", "6 hours", "2 days", "20 minutes", "2 months")}', ${time})`,
      () =>
        pick(
          `make_date(year(${time}), month(${time}), ${pick("1", `day(${time})`)})`,
          `to_timestamp(floor(epoch(${time}) / ${pick("900) * 900", "25200) * 25200")})`,
          `epoch_ms(epoch_ms(${time}) // 3600000 * 3600000)`,
          `(${time}::DATE - ${pick("dayofweek", "isodow", "day")}(${time})::INT)`,
          `(${time} + CASE WHEN hour(${time}) < 9 THEN ${length()} ELSE ${length()} END)`,
        ),
    );
  const mixed = (time: string, other: string): string =>
    one(
      () => moved(time),
      () => moved(time),
      () => moved(moved(time)),
      () => `coalesce(${moved(time)}, ${moved(other)})`,
      () => `${pick("least", "greatest")}(${moved(time)}, ${moved(other)})`,
      () =>
        `CASE WHEN ${pick("k = 0", band(other, time), `${other} IS NULL`)} THEN ${moved(pick(time, other))} ${maybe(`ELSE ${moved(time)}`)} END`,
      () => `(${time} + (v % 3)::INT * ${length()})`,
    );

  const distance = (x: string, y: string): string =>
    pick(
      `date_diff('${unit()}', ${x}, ${y})`,
      `(${x}::DATE - ${y}::DATE)`,
      `extract(day FROM ${x}::TIMESTAMP - ${y}::TIMESTAMP)`,
      `(floor(epoch(${x}) / 43200) - floor(epoch(${y}) / 43200))`,
    );
  const labels = () =>
    pick(["year", "month"], ["year", "month", "day"], ["month"], ["isoyear", "week"], ["year", "week"], ["%Y%m%d"]).map(
      (name) => (time: string) => (name.startsWith("%") ? `strftime(${time}, '${name}')::INT` : `${name}(${time})`),
    );

  function band(x: string, y: string): string {
    return one(
      () => `${x} BETWEEN ${moved(y)} - ${length()} AND ${moved(y)} + ${length()}`,
      () => `(${moved(x)} ${pick(">", ">=")} ${y} - ${length()} AND ${x} ${pick("<", "<=")} ${moved(y)})`,
      () => `${x}::DATE ${pick("=", "=", "IS NOT DISTINCT FROM")} ${y}::DATE + ${below(5) - 2}`,
      () =>
        `date_diff('${pick(unit(), unit(), "minute", "second")}', ${x}, ${y}) BETWEEN ${below(3) - 2} AND ${below(3)}`,
      () => `abs(date_sub('${unit()}', ${x}, ${y})) <= ${below(2)}`,
      () =>
        `abs(${pick(`epoch(${x}) - epoch(${y})`, `epoch(${x}::TIMESTAMP - ${y}::TIMESTAMP)`)}) / 3600 ${pick("<", "<=")} ${pick(6, 24, 48)}`,
      () => `NOT (${x}::TIMESTAMP - ${y}::TIMESTAMP > ${length()} OR ${x} < ${y})`,
      () => `abs(${x}::DATE - ${y}::DATE) ${pick("<", "<=")} ${1 + below(2)}`,
      () => `${distance(x, y)} ${pick("IN (0, 1, 3)", "BETWEEN 0 AND '2'::INT", "BETWEEN -1 AND (SELECT 1)")}`,
      () =>
        labels()
          .map((label) => `${label(x)} = ${label(y)}`)
          .join(" AND "),
      () => `(${band(x, y)}) ${pick("IS TRUE", "IS NOT FALSE", "= true")}`,
    );
  }
  const time = (alias: string) => `${alias}.${pick("t", "t", "t", "u")}`;
  const condition = (): string =>
    one(
      ...Array(5).fill(() => band(time("r"), time("l"))),
      () => `(${band("r.t", "l.t")} OR (r.v % 2 = 0 AND ${band(time("r"), time("l"))}))`,
      () => `(${band("r.t", "l.t")} OR ${pick("r.t IS NULL", "r.u IS NULL", "r.v = l.v")})`,
      () => `(${band("r.t", "l.t")} AND ${band("r.u", "l.u")})`,
    );
  const frame = (): string =>
    one(
      () => `RANGE BETWEEN ${length()} PRECEDING AND CURRENT ROW`,
      () => `RANGE BETWEEN ${length()} PRECEDING AND ${length()} ${pick("FOLLOWING", "PRECEDING")}`,
      () => `RANGE BETWEEN ${pick("CURRENT ROW", `${length()} FOLLOWING`)} AND ${length()} FOLLOWING`,
    );
  const direction = () => `${maybe("DESC")} ${maybe("NULLS FIRST")}`;
  const over = (): string =>
    one(
      ...Array(3).fill(
        () => `OVER (${maybe("PARTITION BY k")} ORDER BY ${pick("t", "t", "u", moved("t"))} ${direction()} ${frame()})`,
      ),
      () => `OVER (PARTITION BY ${moved(pick("t", "u"))}::DATE)`,
      () => `OVER (PARTITION BY ${labels().map((label) => label("t"))} ${maybe("ORDER BY t")})`,
      () => `OVER (ORDER BY ${distance("t", "DATE '2000-01-01'")} ${direction()} RANGE 2 PRECEDING)`,
      () =>
        `OVER (PARTITION BY date_trunc('${unit()}', t) ORDER BY ${pick("t", "u")} ${direction()} ${pick("", "RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING", "GROUPS 2 PRECEDING")})`,
    );

  function scan(): string {
    const [table, clock] = pick(
      ["a", "d"],
      ["a", "d"],
      ["b", "ts"],
      ["b", "ts"],
      ["c", "ts"],
      ["hourly", "ts"],
      ["texts", "day::DATE"],
      pick(["weekly", "d"], ["monthly", "d"], ["dim", "ts"]),
    );
    const second = pick(clock, "other", "other", `CASE WHEN n > 0 THEN ${clock} END`);
    const filter = second === "other" ? maybe(`WHERE ${maybe("other IS NULL OR")} ${band("other", clock)}`) : "";
    return `SELECT k, id::BIGINT AS v, ${clock} AS t, ${second} AS u FROM ${table} ${filter}`;
  }

  function relation(depth: number): string {
    if (ctes.length > 0 && below(6) === 0) return `r${below(ctes.length)}`;
    const body = depth === 0 ? scan() : construct(() => relation(below(depth)), relation(depth - 1));
    if (below(2) === 0) return `(${body})`;
    return `r${ctes.push(`r${ctes.length} AS (${body})`) - 1}`;
  }

  function construct(another: () => string, from: string): string {
    const join = () => {
      const type = pick("", "LEFT", "LEFT", "RIGHT", "FULL");
      const t =
        type === "FULL"
          ? pick("coalesce(l.t, r.t)", "coalesce(r.t, l.t)", "l.t")
          : pick("l.t", "r.t", "coalesce(r.t, l.t)");
      const filter = pick(
        "",
        "",
        "",
        "WHERE r.v IS NULL",
        "WHERE r.v > 9",
        `WHERE r.v IS NULL OR ${band("r.t", "l.t")}`,
        `WHERE ${band("r.t", "l.t")}`,
      );
      return `SELECT coalesce(l.k, r.k) AS k, coalesce(l.v, 0) + coalesce(r.v, 1000) AS v, ${t} AS t, ${pick(time("l"), time("r"))} AS u
        FROM ${from} l ${type} JOIN ${another()} r ON l.k = r.k AND l.v % 2 = r.v % 2 AND ${condition()} ${filter}`;
    };
    const window = () =>
      `SELECT k, (v + coalesce(sum(v) ${over()}, 0))::BIGINT AS v, ${pick("t", "t", `${pick("min", "max")}(${pick("t", "u")}) ${over()}`)} AS t,
        ${pick("u", `${pick("min", "max")}(t) ${maybe("FILTER (v % 2 = 0)")} ${over()}`)} AS u FROM ${from} ${pick("", "", `QUALIFY rank() ${over()} <= 2`)}`;
    return one(
      join,
      join,
      join,
      window,
      window,
      () => {
        const test = pick("apart BETWEEN 0 AND 2", "near", "near IS NOT FALSE", "abs(apart) < 2 OR apart IS NULL");
        return `SELECT k, v, t, u FROM (
          SELECT l.k, l.v + coalesce(r.v, 0) AS v, ${pick("l.t", "r.t")} AS t, l.u, ${distance("r.t", "l.t")} AS apart, ${band("r.t", "l.t")} AS near
          FROM ${from} l ${pick("", "", "LEFT")} JOIN ${another()} r ON l.k = r.k AND l.v % 5 = r.v % 5
        ) WHERE ${test}`;
      },
      () =>
        `SELECT k, v, ${mixed("t", "u")} AS t, ${mixed("u", "t")} AS u FROM ${from} ${pick("", "", `WHERE ${band("u", "t")}`)}`,
      () => `SELECT l.* FROM ${from} l ${pick("SEMI", "ANTI")} JOIN ${another()} r ON l.k = r.k AND ${condition()}`,
      () =>
        `SELECT * FROM ${from} l WHERE ${maybe("v % 3 = 0 OR")} ${maybe("NOT")} EXISTS (SELECT 1 FROM ${another()} r WHERE l.k = r.k AND ${condition()})`,
      () =>
        `SELECT * FROM ${from} l WHERE ${moved(time("l"))}::DATE ${maybe("NOT")} IN (SELECT ${time("r")}::DATE FROM ${another()} r WHERE r.v % 7 = 0)`,
      () => {
        const rows = `FROM ${another()} r WHERE ${condition()}`;
        const latest = `(SELECT max(${time("r")}) ${rows})`;
        return `SELECT k, v + (SELECT count(*) ${rows}) AS v, ${pick("t", "t", latest)} AS t, ${pick("u", latest)} AS u FROM ${from} l`;
      },
      () => `SELECT l.k, l.v + coalesce(s.v, 0) AS v, ${pick("l.t", "s.t")} AS t, s.t AS u FROM ${from} l
        LEFT JOIN LATERAL (SELECT r.v, r.t FROM ${another()} r WHERE ${condition()} ORDER BY r.v, r.t LIMIT 1) s ON true`,
      () => {
        const keys = pick("k, g", "k, g", "g, ROLLUP (k)", "CUBE (k, g)");
        return `SELECT k, sum(v)::BIGINT AS v, ${pick("g", "g", "min(t)", "max(u)", "coalesce(g, max(t))")} AS t, ${pick("max(t)", "min(u)")} AS u
          FROM (SELECT *, ${moved("t")} AS g FROM ${from}) GROUP BY ${keys} ${pick("", "HAVING count(*) > 1", `HAVING ${band("max(t)", "g")}`)}`;
      },
      () => `SELECT DISTINCT ON (k, ${moved("t")}::DATE) * FROM ${from} ORDER BY v, t, u`,
      () => {
        const columns = () => `k, v % 2 AS v, ${moved("t")}::DATE AS t, ${pick("t::DATE", "NULL::DATE")} AS u`;
        return `SELECT ${columns()} FROM ${from} ${pick("UNION", "EXCEPT", "INTERSECT", "EXCEPT ALL")} SELECT ${columns()} FROM ${another()}`;
      },
      () => `SELECT * FROM ${from} UNION ALL SELECT * FROM ${another()}`,
      () => {
        const [name, compare, sign] = pick(["lag", ">=", "-"], ["lead", "<=", "+"]);
        const [most, column] = [length(), pick("t", "u")];
        const framed = `${name}(${column}) OVER (PARTITION BY k ORDER BY t RANGE BETWEEN ${most} PRECEDING AND ${most} FOLLOWING)`;
        const bare = (value: string) => `${name}(${value}) OVER (PARTITION BY k ORDER BY t)`;
        neighbours.set(framed, `CASE WHEN ${bare("t")} ${compare} t ${sign} ${most} THEN ${bare(column)} END`);
        return `SELECT k, v, t, ${framed} AS u FROM (SELECT k, t, max(v) AS v, min(u) AS u FROM ${from} WHERE t IS NOT NULL GROUP BY k, t)`;
      },
    );
  }

  const from = relation(pick(1, 1, 2, 2, 3));
  const grain = pick<Grain>("day", "day", "day", "day", "hour", "week", "month");
  const column = pick("t", "t", "t", "u");
  const partition = pick(column, `date_trunc('${grain}', ${column})`, moved(column));
  const sql = `${ctes.length > 0 ? `WITH ${ctes.join(",\n")}\n` : ""}SELECT ${partition} AS p, * FROM ${from}`;
  const plain = [...neighbours].reduce((text, [framed, guarded]) => text.replaceAll(framed, guarded), sql);
  return { sql, plain, clock: { column: "p", grain } };
}
