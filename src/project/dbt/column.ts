/** dbt's Column objects. */
import { quoteName } from "../../core/quote.js";
import { quoted } from "../../core/token.js";
import { type Field, type SqlType, typeText } from "../../core/types.js";
import { fn, HostObject, hostObject, isAbsent, own, repr, str, TemplateFault, type Value } from "../jinja/index.js";

/** The "unreserved" of `duckdb_keywords()`. DuckDB quotes even these where they name a field in a type. */
const softKeywords = `abort absolute access action add admin after aggregate also alter always approx assertion assignment attach
  attribute backward before begin cache call called cascade cascaded catalog centuries century chain
  characteristics checkpoint class close cluster comment comments commit committed compression configuration
  conflict connect connection constraints content continue conversion copy cost csv cube current cursor cycle data
  database day days deallocate decade decades declare defaults deferred definer delete delimiter delimiters
  depends destroy detach dictionary disable discard disconnect distance document domain double drop each enable
  encoding encrypted enum error escape event exact exclude excluding exclusive execute explain export export_state
  extension extensions external family filter first following force forward function functions global grant
  granted groups handler header hold hour hours identity if ignore immediate immutable implicit import include
  including increment index indexes inherit inherits inline input insensitive insert install instead invoker
  isolation json key label language large last leakproof level listen load local location lock locked logged macro
  mapping match matched materialized maxvalue merge method microsecond microseconds millennia millennium
  millisecond milliseconds minute minutes minvalue mode month months move name names nearest new next no nothing
  notify nowait nulls object of off oids old operator option options ordinality others over overriding owned owner
  parallel parser partial partition partitioned passing password percent persistent plans policy pragma preceding
  prepare prepared preserve prior privileges procedural procedure program publication quarter quarters quote range
  read reassign recheck recursive ref referencing refresh register reindex relative release rename repeatable
  replace replica reset resource resources respect restart restrict returns revoke role rollback rollup rows rule
  sample savepoint schema schemas scope scroll search second seconds secret secure security sequence sequences
  serializable server session set sets share similarity simple skip snapshot sorted source sql stable standalone
  start statement statistics stdin stdout storage stored strict strip subscription sysid system tables tablespace
  target temp template temporary text ties transaction transform trigger truncate trusted type types unbounded
  uncommitted unencrypted unknown unlisten unlogged until update use user vacuum valid validate validator value
  variable varying version view views virtual volatile week weeks whitespace within without work wrapper write xml
  year years yes zone`;

const fieldText = (name: string): string =>
  softKeywords.split(/\s+/).includes(name.toLowerCase()) ? quoted(name) : quoteName(name);

/** As DESCRIBE and information_schema spell it. */
export function describedType(type: SqlType): string {
  if (type.kind === "TIMESTAMPTZ") return "TIMESTAMP WITH TIME ZONE";
  if (type.kind === "LIST") return `${describedType(type.element)}[]`;
  if (type.kind === "MAP") return `MAP(${describedType(type.key)}, ${describedType(type.value)})`;
  if (type.kind !== "STRUCT" || type.fields.some(({ name }) => name === "")) return typeText(type);
  return `STRUCT(${type.fields.map((field) => `${fieldText(field.name)} ${describedType(field.type)}`).join(", ")})`;
}

const strings = /^(text|varchar|character|character varying)$/i;
const integers = /^(u?(tiny|small|big)int|hugeint|u?integer|int[1248]?|short|signed|long)$/i;
const floats = /^(real|float[48]?|double)$/i;
/** Not `DECIMAL(18,3)`: dbt-duckdb leaves the precision in the type's name, and then does not know the name. */
const decimals = /^(numeric|decimal)$/i;

interface ColumnState {
  readonly column: string;
  readonly dtype: string;
  readonly char_size?: Value | undefined;
  readonly numeric_precision?: Value | undefined;
  readonly numeric_scale?: Value | undefined;
  readonly fields?: readonly Column[];
}

const stringType = (size: Value | undefined): string => `character varying(${str(size)})`;
const numericType = (type: Value | undefined, precision: Value | undefined, scale: Value | undefined): string =>
  isAbsent(precision) || isAbsent(scale) ? str(type) : `${str(type)}(${str(precision)},${str(scale)})`;
const translated = (type: Value | undefined): string => (str(type).toUpperCase() === "STRING" ? "TEXT" : str(type));
const sizeOf = ({ dtype, char_size }: ColumnState): Value => (dtype === "text" ? null : char_size) ?? 256n;

function attributesOf(self: Column): Readonly<Record<string, Value>> {
  const { column, dtype, char_size = null, numeric_precision = null, numeric_scale = null, fields = [] } = self.state;
  const isString = strings.test(dtype);
  const sized = decimals.test(dtype) ? numericType(dtype, numeric_precision, numeric_scale) : dtype;
  const data_type = isString ? stringType(sizeOf(self.state)) : sized;
  return {
    ...classMembers,
    ...{ column, dtype, char_size, numeric_precision, numeric_scale, data_type, expanded_data_type: data_type },
    ...{ name: column, quoted: quoted(column), fields: [...fields] },
    is_string: () => isString,
    is_integer: () => integers.test(dtype),
    is_float: () => floats.test(dtype),
    is_numeric: () => decimals.test(dtype),
    is_number: () => [integers, floats, decimals].some((kind) => kind.test(dtype)),
    is_struct: () => /^struct/i.test(dtype),
    flatten: () => self.flatten(),
    string_size() {
      if (isString) return sizeOf(self.state);
      throw new TemplateFault(`The column ${column} is not text, so it has no string_size.`, "Test is_string() first.");
    },
    can_expand_to: fn(
      ["other_column"],
      (other) =>
        isString &&
        other instanceof Column &&
        strings.test(other.state.dtype) &&
        Number(sizeOf(other.state)) > Number(sizeOf(self.state)),
    ),
    literal: fn(["value"], (value) => `${str(value)}::${data_type}`),
  };
}

export class Column extends HostObject {
  constructor(readonly state: ColumnState) {
    const { column, dtype, char_size = null, numeric_precision = null, numeric_scale = null, fields = [] } = state;
    const shown = Object.entries({ column, dtype, char_size, numeric_precision, numeric_scale, fields: [...fields] });
    const text = `DuckDBColumn(${shown.map(([key, value]) => `${key}=${repr(value)}`).join(", ")})`;
    let attributes: Readonly<Record<string, Value>> | undefined;
    const attribute = (name: string): Value | undefined => {
      attributes ??= attributesOf(this);
      return own(attributes, name);
    };
    super({ type: "Column", key: text, text: () => text, attribute });
  }

  /** A column for each field of a struct, at any depth, named `outer.inner`. */
  flatten(): Column[] {
    const { column, fields = [] } = this.state;
    if (fields.length === 0) return [this];
    return fields
      .flatMap((field) => field.flatten())
      .map(({ state }) => new Column({ column: `${column}.${state.column}`, dtype: state.dtype }));
  }
}

export const columnOf = ({ name, type }: Field): Column =>
  new Column({
    column: name,
    dtype: describedType(type),
    fields: type.kind === "STRUCT" ? type.fields.filter((field) => field.name !== "").map(columnOf) : [],
  });

function fromDescription(name: Value | undefined, written: Value | undefined): Column {
  const [, dtype = "", inside] = /^([^(]*)(?:\(([^)]+)\))?/.exec(str(written)) ?? [];
  const parts = inside?.split(",") ?? [];
  if (!dtype || (parts.length <= 2 && parts.some((part) => !/^\s*\d+\s*$/.test(part))))
    throw new TemplateFault(`Cannot read the data type ${str(written)}.`, "Use api.Column.create for it.");
  const [first, second] = parts.length <= 2 ? parts.map(BigInt) : [];
  const sizes = second === undefined ? { char_size: first } : { numeric_precision: first, numeric_scale: second };
  return new Column({ column: str(name), dtype, ...sizes });
}

const classMembers: Readonly<Record<string, Value>> = {
  create: fn(["name", "label_or_dtype"], (name, type) => new Column({ column: str(name), dtype: translated(type) })),
  from_description: fn(["name", "raw_data_type"], fromDescription),
  translate_type: fn(["dtype"], translated),
  string_type: fn(["size"], stringType),
  numeric_type: fn(["dtype", "precision", "scale"], numericType),
};

export const columnClass: Value = hostObject("class", classMembers, {
  call: fn(
    ["column", "dtype", "char_size", "numeric_precision", "numeric_scale"],
    (name, type, char_size, numeric_precision, numeric_scale) =>
      new Column({ column: str(name), dtype: str(type), char_size, numeric_precision, numeric_scale }),
  ),
});
