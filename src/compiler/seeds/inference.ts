/** The type of a column whose type is not declared: the first that fits every value. Conditions are DuckDB SQL. */
import type { Seed } from "../../core/model/project.js";
import { type SqlType, types, typeText } from "../../core/types.js";

interface Candidate {
  readonly type: SqlType;
  /** DuckDB's casts take far more than should be guessed from, such as `t` for true and `1.5` for an integer. */
  readonly shape: string;
}

const date = String.raw`\d{4}-\d\d-\d\d`;
const time = String.raw`\d\d:\d\d(:\d\d(\.\d{1,6})?)?`;
const exponent = String.raw`([eE][-+]?\d{1,2})?`;
/** A leading zero marks a code, such as 007 or a postcode, and so does a leading plus. */
const digits = (most: number): string => String.raw`-?(0|[1-9]\d{0,${most - 1}})`;

const wholeNumber = String.raw`[-+]?\d+(\.0*)?([eE]\+?\d+)?`;

const boolean: Candidate = { type: types.BOOLEAN, shape: "(?i)true|false" };

const decimals = [1, 2, 3, 4].map(
  (scale): Candidate => ({
    type: { kind: "DECIMAL", precision: 18, scale },
    shape: String.raw`${digits(18 - scale)}(\.\d{1,${scale}})?|-?\.\d{1,${scale}}`,
  }),
);

const candidates: Readonly<Record<Seed["inference"], readonly Candidate[]>> = {
  native: [
    boolean,
    { type: types.DATE, shape: date },
    { type: types.TIMESTAMP, shape: `${date}( ${time})?` },
    { type: types.INTEGER, shape: digits(10) },
    { type: types.BIGINT, shape: digits(19) },
    ...decimals,
    // A whole number that is too long for a DOUBLE is an identifier, and stays text.
    { type: types.DOUBLE, shape: String.raw`(${digits(15)}|(${digits(300)}|-?)\.\d+)${exponent}` },
  ],
  dbt: [
    { type: types.INTEGER, shape: wholeNumber },
    { type: types.BIGINT, shape: wholeNumber },
    { type: types.DOUBLE, shape: String.raw`[-+]?((\d{1,15}|\d*\.\d+|\d+\.)([eE][-+]?\d+)?|(?i:inf|infinity|nan))` },
    { type: types.DATE, shape: String.raw`\d{4}-\d\d?-\d\d?` },
    // Written with a space, a time is one only if it has whole seconds and no zone.
    { type: types.TIMESTAMP, shape: String.raw`\d{4}-\d\d?-\d\d? \d\d?:\d\d?:\d\d?` },
    { type: types.TIMESTAMP, shape: String.raw`${date}T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+]\d\d(:?\d\d)?)?` },
    boolean,
  ],
};

const space = String.raw`[ \x{A0}\x{202F}]`;
const amount = String.raw`\d+((${space}|[.,\x{27}\x{2019}])\d+)*`;
const currency = String.raw`([A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF)`;
const month = String.raw`(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?`;
const clockTime = String.raw`([ T,]+\d\d?:\d\d(:\d\d(\.\d+)?)? ?(?i:[ap]m)?)?`;

/** Numbers and dates as people and spreadsheets write them. */
const localShape = [
  // 1234,5 or 1.234,5 or 1,234 or 1 234
  String.raw`-?(\d+,\d+|\d{1,3}((${space}|[.,\x{27}\x{2019}])\d{3})+([.,]\d+)?|\d\d?(,\d\d)+,\d{3}(\.\d+)?)`,
  // $12.50 or 12,50 € or 12%
  `[-(]?(${currency}${space}?-?${amount}|${amount}${space}?(${currency}|%))[)]?`,
  // (12.50) or 12.50- or with a typographic minus
  String.raw`\(${amount}\)|${amount}-|\x{2212}${amount}`,
  // 31/01/2026 or 1/31/26 or 2026/01/31
  String.raw`(\d\d?[-./]\d\d?[-./]\d{4}|\d\d?/\d\d?/\d\d|\d{4}[./]\d\d?[./]\d\d?)${clockTime}`,
  // 31 Jan 2026 or January 31, 2026
  String.raw`(\d\d?[- ]${month}[- ]\d\d(\d\d)?|${month} \d\d?,? \d{4})${clockTime}`,
].join("|");
const plainShape = String.raw`[-+]?\d*\.?\d+|${date}`;

/** An aggregate that gives the value which keeps a column of numbers or dates, by the look of most of it, as text. */
export function spoilerSql(column: string): string {
  const has = (shape: string): string => `regexp_full_match(trim(${column}), '${shape}')`;
  return `CASE WHEN 2 * count_if(${has(`${localShape}|${plainShape}`)}) > count(${column})
    THEN min(CASE WHEN NOT ${has(plainShape)} THEN ${column} END) END`;
}

/** An aggregate over a text column whose value `inferredType` reads. */
export function inferenceSql(column: string, rules: Seed["inference"]): string {
  const branches = candidates[rules].map(({ type, shape }, index) => {
    const fits = `regexp_full_match(trim(${column}), '${shape}') AND TRY_CAST(${column} AS ${typeText(type)}) IS NOT NULL`;
    return `WHEN count(${column}) = count(CASE WHEN ${fits} THEN 1 END) THEN ${index}`;
  });
  // dbt makes a column of nothing but NULL an integer.
  const empty = rules === "native" ? `WHEN count(${column}) = 0 THEN -1` : "";
  return `CASE ${empty} ${branches.join(" ")} ELSE -1 END`;
}

export const inferredType = (value: string, rules: Seed["inference"]): SqlType =>
  candidates[rules][Number(value)]?.type ?? types.VARCHAR;
