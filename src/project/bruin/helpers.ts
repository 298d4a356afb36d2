/** The `bruin.*` functions of templates. */
import { type Callable, fn, hostObject, numberArgument, own, str, TemplateFault, type Value } from "../jinja/index.js";

/** Columns come as one list or as several arguments. */
const overColumns =
  (sql: (columns: string[]) => string): Callable =>
  (args) =>
    sql(args.flat().map(str));

const orZero = (operator: string): Callable =>
  overColumns((columns) => columns.map((column) => `coalesce(${column}, 0)`).join(` ${operator} `));

const functions: Readonly<Record<string, Callable>> = {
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
        `ingot does not support bruin.${name}.`,
        "Write it as a macro in macros/.",
        "unsupported-feature",
      );
    },
  },
);
