/** Random expressions over the edge values of each type. In a form, `#text` stands for any expression of that type. */
import fc from "fast-check";

const comparisons = (type: string): string[] => [
  ...["=", "<>", "<", ">=", "IS DISTINCT FROM"].map((op) => `#${type} ${op} #${type}`),
  `#${type} BETWEEN #${type} AND #${type}`,
  `#${type} IN (#${type}, #${type})`,
  `#${type} IS NULL`,
];

const choices = (type: string): string[] => [
  ...["coalesce", "nullif", "greatest", "least"].map((name) => `${name}(#${type}, #${type})`),
  `CASE WHEN #bool THEN #${type} ELSE #${type} END`,
  `CASE WHEN #bool THEN #${type} END`,
  `[#${type}, #${type}][#small]`,
  `{'v': #${type}, 'w': #int}.v`,
];

const forms = (written: string): string[] => written.trim().split(/\s*;\s*/);

const leaves = {
  small: forms("n; n; 0; 1; 2; -1; 3"),
  int: forms("i; b; ti; n; ut; 0; 1; -3; 100"),
  decimal: forms("d; d; 0.5; 1.25; -10.0; 0.001"),
  double: forms("x; x; 1e0; 2.5e0; -1e-3"),
  text: forms("s; s; u; ''; 'a'; ' é'; '12.5'; '2024-02-29'"),
  bool: forms("n > 0; s < u; true; false"),
  date: forms("dt; dt; DATE '2024-01-31'"),
  time: forms("ts; ts; tz; TIMESTAMP '2024-02-29 23:59:59.5'"),
  interval: forms("iv; INTERVAL 1 MONTH; INTERVAL '36 hours'; INTERVAL 2 DAY"),
  ints: forms("l; l; [1, NULL, 2]"),
  texts: forms("ls; ls; ['a', 'b']"),
  json: forms("j::JSON"),
};

// Only operations on doubles that are exact on both engines, since a cast or a comparison would show the last bit.
const branches: typeof leaves = {
  small: forms("#int % 5; sign(#double); length(#text) % 4; dayofweek(#date) - 3"),
  int: forms(`#int + #int; #int - #int; #int * #small; #int // #int; #int % #int; - #int; abs(#int); #int::BIGINT & #int::BIGINT; #int::BIGINT >> #small::BIGINT;
    round(#int, -1); #decimal::INTEGER; TRY_CAST(#double AS BIGINT); TRY_CAST(#text AS INTEGER); #bool::INTEGER; length(#text); strlen(#text);
    instr(#text, #text); ascii(#text); year(#date); week(#time); hour(#time); day(#interval); minute(#interval); #date - #date; epoch_ms(#time);
    date_diff('month', #date, #date); date_diff('hour', #time, #time); date_sub('day', #time, #time); len(#ints); #ints[#small]; list_sum(#ints);
    list_max(#ints); list_position(#ints, #int); list_unique(#texts); json_array_length(#json); list_reduce(#ints, lambda a, v: a + v, 0)`),
  decimal:
    forms(`#decimal + #decimal; #decimal - #int; #decimal * #decimal; #decimal * #small; #decimal % #decimal; - #decimal; abs(#decimal);
    round(#decimal, 1); trunc(#decimal); floor(#decimal); ceil(#decimal); TRY_CAST(#int AS DECIMAL(12, 2)); TRY_CAST(#double AS DECIMAL(12, 4));
    TRY_CAST(#text AS DECIMAL(8, 2)); TRY_CAST(#decimal AS DECIMAL(6, 1)); coalesce(#decimal, #int)`),
  double:
    forms(`#double + #double; #double - #decimal; #double * #int; #double / #double; #int / #int; #decimal / #int; #double % #double; abs(#double);
    sqrt(abs(#double)); round(#double); round(#double, 2); floor(#double); ceil(#double); #decimal::DOUBLE; TRY_CAST(#text AS DOUBLE); epoch(#time);
    coalesce(#double, #int)`),
  text: forms(`#text || #text; #text || #int; concat(#text, #decimal, #bool); concat_ws(#text, #text, #date); upper(#text); lower(#text); trim(#text);
    rtrim(#text, #text); reverse(#text); left(#text, #small); right(#text, #small); substring(#text, #small, #small); #text[#small:#small];
    replace(#text, #text, #text); lpad(#text, 6, '*'); repeat(#text, #small); split_part(#text, #text, #small); md5(#text); url_encode(#text);
    regexp_replace(#text, '[aeé]+', '<\\0>', 'g'); regexp_extract(#text, '(\\w)\\W', 1); #int::VARCHAR; #decimal::VARCHAR; #double::VARCHAR; #date::VARCHAR;
    #time::VARCHAR; #interval::VARCHAR; #ints::VARCHAR; #texts::VARCHAR; #json::VARCHAR; strftime(#time, '%Y-%m-%d %H'); monthname(#date); #texts[#small];
    array_to_string(#texts, '|'); format('{}: {:>4}', #text, #int); #json ->> 'a'; #json ->> '$[0]'; json_type(#json)`),
  bool: [
    ...["int", "decimal", "double", "text", "date", "time", "interval", "ints"].flatMap(comparisons),
    ...forms(`#bool AND #bool; #bool OR #bool; NOT #bool; #bool IS TRUE; #int < #decimal; #decimal = #double; #date <= #time; #text LIKE #text;
      #text ILIKE '%A%'; contains(#text, #text); starts_with(#text, #text); regexp_matches(#text, '^\\w+$'); list_contains(#ints, #int);
      list_has_any(#texts, #texts); TRY_CAST(#text AS BOOLEAN); isnan(#double); json_valid(#text)`),
  ],
  date: forms(`#date + #small::INTEGER; #date - 30; #time::DATE; last_day(#date); TRY_CAST(#text AS DATE); make_date(2024, 2, #small::INTEGER + 5);
    time_bucket(INTERVAL 1 WEEK, #date)`),
  time: forms(`#time + #interval; #time - #interval; #date + #interval; #date::TIMESTAMP; date_trunc('month', #time); date_trunc('hour', #time);
    date_trunc('week', #date); time_bucket(INTERVAL 20 MINUTE, #time); TRY_CAST(#text AS TIMESTAMP); make_timestamp(#small * 1500000::BIGINT)`),
  interval:
    forms(`#interval + #interval; #interval - #interval; - #interval; #interval * #small; #interval / 4; #time - #time; to_days(#small);
    to_hours(#small); INTERVAL (#small) MONTH; age(#date::TIMESTAMP, #date::TIMESTAMP)`),
  ints: forms(`[#int, #int]; #ints || #ints; list_concat(#ints, #ints); list_append(#ints, #int); #ints[#small:#small]; list_sort(#ints); list_reverse(#ints);
    list_sort(list_distinct(#ints)); list_transform(#ints, lambda v: v + #small); list_filter(#ints, lambda v: v > #int); range(#small);
    list_transform(#texts, lambda v: length(v || #text))`),
  texts:
    forms(`[#text, #text]; string_split(#text, #text); regexp_extract_all(#text, '\\w+'); #ints::VARCHAR[]; list_sort(#texts, 'DESC');
    list_transform(#texts, lambda v, nth: v || nth || #text); list_filter(#texts, lambda v: v <> #text); json_keys(#json)`),
  json: forms(`to_json(#text); to_json(#ints); json_object('a', #text, 'b', #int); json_object('a', #decimal); json_array(#date, #bool); #json -> 'a';
    #json -> '$.d'; #json -> 0`),
};

const hasOrder = (type: string): boolean => type !== "json" && type !== "small";

function expression(type: keyof typeof leaves, depth: number): fc.Arbitrary<string> {
  const leaf = fc.constantFrom(...leaves[type]);
  if (depth === 0) return leaf;
  const filled = fc
    .constantFrom(...branches[type], ...(hasOrder(type) ? choices(type) : []))
    .chain((form) =>
      fc
        .tuple(
          ...form
            .split(/#([a-z]+)/)
            .map((piece, at) =>
              at % 2 === 0
                ? fc.constant(piece)
                : fc
                    .nat(depth - 1)
                    .chain((less) => expression(piece as typeof type, less).map((inner) => `(${inner})`)),
            ),
        )
        .map((pieces) => pieces.join("")),
    );
  return fc.noBias(filled);
}

export const randomExpressions = (seed: number, count: number): string[] =>
  fc.sample(
    fc.noBias(
      fc.constantFrom(...(Object.keys(leaves) as (keyof typeof leaves)[])).chain((type) => expression(type, 4)),
    ),
    { seed, numRuns: count },
  );

const pools = ["texts", "needles", "counts", "integers", "fractions", "moments", "spans", "lists", "documents"];

/** Each row takes one row of every table of values. */
export function randomRows(seed: number): string {
  const picked = pools.map(
    (pool) => `(FROM ${pool} ${pool === "documents" ? "WHERE json_valid(j) IS NOT FALSE" : ""}
      ORDER BY md5(concat_ws(' ', rowid, '${pool}', draw, ${seed})) LIMIT 1)`,
  );
  return `FROM (SELECT * FROM range(40) AS draws(draw), ${picked.join(", ")} ORDER BY draw)`;
}
