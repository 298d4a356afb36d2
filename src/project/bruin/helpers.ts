/** The `bruin.*` functions of templates. */
import { quoted, textLiteral } from "../../core/token.js";
import {
  type Callable,
  fn,
  hostObject,
  iterate,
  numberArgument,
  own,
  str,
  TemplateFault,
  truthy,
  type Value,
} from "../jinja/index.js";

/** Columns come as one list or as several arguments. */
const overColumns =
  (sql: (columns: string[]) => string): Callable =>
  (args) =>
    sql(args.flat().map(str));

const orZero = (operator: string): Callable =>
  overColumns((columns) => columns.map((column) => `coalesce(${column}, 0)`).join(` ${operator} `));

const slug = (text: string): string =>
  text
    .toLowerCase()
    .replace(/[ -]+/g, "_")
    .replace(/\W+/g, "")
    .replace(/^(?=\d)/, "_");

const pivot: Callable = ([column, values], keywords) => {
  const option = (name: string, usual: string): string => str(keywords.get(name) ?? usual);
  const isOn = (name: string, usual: boolean): boolean => truthy(keywords.get(name) ?? usual);
  const item = (value: string): string => {
    const test = `${str(column)} ${option("cmp", "=")} ${textLiteral(value)}`;
    const cell = `case when ${test} then ${option("then_value", "1")} else ${option("else_value", "0")} end`;
    const name = option("prefix", "") + value + option("suffix", "");
    const alias = isOn("alias", true) ? ` as ${isOn("quote_identifiers", true) ? quoted(name) : slug(name)}` : "";
    return `${option("agg", "sum")}(${isOn("distinct", false) ? "distinct " : ""}${cell})${alias}`;
  };
  return iterate(values).map(str).map(item).join(", ");
};

/** With Bruin's radius of the earth in miles, and its length of a mile. */
const haversine = fn(["lat1", "lon1", "lat2", "lon2", "unit"], (...args) => {
  const [lat1, lon1, lat2, lon2] = args.slice(0, 4).map((degrees) => `radians(${str(degrees)})`);
  const factor = own({ mi: 1, km: 1.60934 }, str(args[4] ?? "mi"));
  if (!factor) throw new TemplateFault(`There is no unit ${str(args[4])}.`, "Write mi or km.");
  const half = (from = "", to = ""): string => `sin((${to} - ${from}) / 2) ^ 2`;
  return `(7922 * asin(sqrt(${half(lat1, lat2)} + cos(${lat1}) * cos(${lat2}) * ${half(lon1, lon2)})) * ${factor})`;
});

const widthBucket: Callable = (args) => {
  const [value, low, high, count] = args.map((each) => `cast(${str(each)} as numeric)`);
  return `case when ${value} < ${low} then 0 when ${value} >= ${high} then ${count} + 1
    else floor((${value} - ${low}) / ((${high} - ${low}) / ${count})) + 1 end`;
};

const withoutScheme = (url: Value | undefined): string =>
  `regexp_replace(${str(url)}, '(android-app|https?)://', '', 'g')`;

const functions: Readonly<Record<string, Callable>> = {
  pivot,
  haversine_distance: haversine,
  width_bucket: widthBucket,
  degrees_to_radians: ([degrees]) => `radians(${str(degrees)})`,
  slugify: ([text]) => slug(str(text)),
  deduplicate: ([relation, partition, order]) =>
    `select * from ${str(relation)} qualify row_number() over (partition by ${str(partition)} order by ${str(order)}) = 1`,
  get_url_host: ([url]) => `regexp_extract(${withoutScheme(url)}, '^[^/?]*')`,
  get_url_path: ([url]) => `coalesce(regexp_extract(${withoutScheme(url)}, '/([^?]*)', 1), '')`,
  get_url_parameter([url, name]) {
    const query = `split_part(${str(url)}, '?', if(contains(${str(url)}, '?'), 2, 1))`;
    return `nullif(split_part(split_part(concat('&', ${query}), ${textLiteral(`&${str(name)}=`)}, 2), '&', 1), '')`;
  },
  group_by: fn(["n"], (count) => `group by ${Array.from({ length: numberArgument(count) }, (_, at) => at + 1)}`),
  safe_add: orZero("+"),
  safe_subtract: orZero("-"),
  safe_divide: ([numerator, denominator]) => `(${str(numerator)}) / nullif((${str(denominator)}), 0)`,
  generate_surrogate_key: overColumns((columns) => {
    const texts = columns.map((column) => `coalesce(cast(${column} as varchar), '_bruin_surrogate_key_null_')`);
    return `md5(${texts.join(" || '-' || ")})`;
  }),
  generate_series: ([last]) => `from generate_series(1, ${str(last)}) as _series(generated_number)`,
  date_spine(args) {
    const [part = "", start, end] = args.map(str);
    const type = /^(day|week|month|quarter|year)$/i.test(part) ? "date" : "timestamp";
    return `select cast(_at as ${type}) as date_${part}
      from range(cast(${start} as ${type}), cast(${end} as ${type}), interval 1 ${part}) as _spine(_at)`;
  },
};

export const helpers: Value = hostObject(
  "module",
  {},
  {
    attribute(name) {
      const found = own(functions, name);
      if (found) return found;
      throw new TemplateFault(
        `There is no function bruin.${name}.`,
        `Use one of ${Object.keys(functions).join(", ")}.`,
      );
    },
  },
);
