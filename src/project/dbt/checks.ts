/** Generic tests, singular tests and the constraints of contracts, as checks. */
import { type Diagnostic, usageError, warning } from "../../core/diagnostic.js";
import type { Check } from "../../core/model/assertions.js";
import { quoted } from "../../core/token.js";
import { readText } from "../files.js";
import { type Environment, spliced, str, truthy, type Value, withReplay } from "../jinja/index.js";
import { yamlRenderer } from "./builtins.js";
import { flagAt, layerOf, textAt, textsAt, unsupported } from "./config.js";
import { fromFile, withExtension } from "./discover.js";
import type { Entry } from "./entry.js";
import { isEnabled, type Manifest } from "./manifest.js";
import { hasContract } from "./nodes.js";
import { type Draft, evaluateAt, parseResource } from "./parse.js";
import { Relation } from "./relation.js";
import { columnsOf, type Resource } from "./resource.js";
import type { Contents } from "./schema-files.js";
import { renderQuery } from "./template.js";

const configKeys =
  "severity tags enabled where limit warn_if error_if fail_calc store_failures store_failures_as meta database schema alias".split(
    " ",
  );
const otherKeys = ["name", "test_name", "description", "config", "arguments"];

interface Use {
  /** `unique`, or `package.test`. */
  readonly test: string;
  readonly body: Entry;
  readonly subject: Resource;
  readonly column?: Entry | undefined;
}

function useOf(entry: Entry, subject: Resource, column?: Entry): Use {
  const named = entry.isMap ? entry.at("test_name").text : entry.text;
  const entries = entry.entries();
  const [test, body] = named === undefined ? (entries.length === 1 && entries[0]) || [] : [named, entry];
  if (test !== undefined && body && /^\w+(\.\w+)?$/.test(test)) return { test, body, subject, column };
  const help = "Write `- unique`, or `- accepted_values:` with its arguments indented below it.";
  throw usageError({ code: "bad-config", message: "This entry does not name one test.", help, span: entry.span });
}

const testsIn = (entry: Entry): Entry[] => [...entry.at("tests").items(), ...entry.at("data_tests").items()];

function usesOf(subject: Resource): Use[] {
  const own = subject.properties.map(testsIn).findLast((tests) => tests.length > 0) ?? [];
  return [
    ...own.map((entry) => useOf(entry, subject)),
    ...columnsOf(subject).flatMap((column) => testsIn(column).map((entry) => useOf(entry, subject, column))),
  ];
}

const argumentsOf = ({ body }: Use): [string, Entry][] => [
  ...body.entries().filter(([key]) => !configKeys.includes(key) && !otherKeys.includes(key)),
  ...body.at("arguments").entries(),
];

function columnName({ column }: Use): [string, Value][] {
  if (!column) return [];
  return [["column_name", truthy(column.at("quote").value) ? quoted(column.need("name")) : column.need("name")]];
}

/** The name that dbt gives it. */
function nameOf(use: Use): string {
  const { test, subject } = use;
  const given = new Map([
    ...argumentsOf(use).map(([key, entry]) => [key, entry.rendered(undefined).value] as const),
    ...columnName(use),
  ]);
  const words = [...given.keys()].sort().flatMap((key) => {
    const value = given.get(key);
    return value instanceof Map ? [...value.values()] : [value].flat();
  });
  const [name, owner] = test.split(".").reverse();
  const head = [owner, subject.kind === "source" && "source", name, subject.name.replaceAll(".", "_")].filter(Boolean);
  return `${head.join("_")}_${words.map((word) => str(word).replace(/\W+/g, "_")).join("__")}`;
}

/** An argument such as `ref('x')` is Jinja without its braces. */
function argumentValue(entry: Entry, environment: Environment): Value {
  const render = yamlRenderer(environment);
  const value = (written: Value | undefined): Value => {
    if (Array.isArray(written)) return written.map(value);
    if (written instanceof Map) return new Map([...written].map(([key, item]) => [key, value(item)]));
    if (typeof written !== "string") return written ?? null;
    if (/^\s*(env_var|ref|var|source)\s*\(.+\)\s*$/s.test(written)) return render(`{{ ${written} }}`, entry.span);
    return written.includes("{") ? render(written, entry.span) : written;
  };
  return value(entry.rendered(undefined).value);
}

const macroName = (test: string): string => test.replace(/\w+$/, "test_$&");

function genericTest(manifest: Manifest, use: Use): Resource {
  const { test, body, subject, column } = use;
  const { span } = body;
  const name = body.at("name").text ?? nameOf(use);
  const target =
    subject.kind === "source"
      ? "source(within, name)"
      : `ref(within, name${subject.version ? ", version=version" : ""})`;
  const about = {
    within: subject.source ?? subject.owner.name,
    name: subject.declared,
    version: subject.version?.v ?? null,
  };
  const draft: Draft = {
    ...{ kind: "test", name, declared: name, owner: subject.owner, span, properties: [] },
    fqn: [...subject.fqn.slice(0, -1), name],
    render(environment) {
      const model = evaluateAt(`get_where_subquery(${target})`, span, environment, about);
      const given = argumentsOf(use).map(([key, entry]): [Value, Value] => [key, argumentValue(entry, environment)]);
      const _arguments = new Map<Value, Value>([["model", model], ...columnName(use), ...given]);
      return spliced(span, [str(evaluateAt(`${macroName(test)}(**_arguments)`, span, environment, { _arguments }))]);
    },
  };
  const inherited = [
    ["tags", { value: textsAt(subject.config, "tags"), span }] as const,
    ...(column ? [column.at("tags"), column.at("config").at("tags")].map((tags) => ["tags", tags] as const) : []),
  ];
  const written = [body.entries().filter(([key]) => configKeys.includes(key)), layerOf(body.at("config"))];
  return parseResource(manifest.site, draft, (inline) => [inherited, inline, ...written]);
}

function singularTests({ site }: Manifest, { owner, files, declared }: Contents): Resource[] {
  const described = new Map(
    [...declared("tests"), ...declared("data_tests")].map(({ entry }) => [entry.need("name"), entry]),
  );
  return withExtension(files.test, ".sql")
    .filter(({ folders: [top] }) => top !== "generic" && top !== "fixtures")
    .map(({ path, stem: name, folders }) => {
      const about = { name, declared: name, owner, fqn: [owner.name, ...folders, name], properties: [] };
      const block = described.get(name)?.at("config");
      const draft: Draft = { kind: "test", ...about, ...fromFile(readText(site.options.root, path)) };
      return parseResource(site, draft, (inline) => [block ? layerOf(block) : [], inline]);
    });
}

function checkOf(manifest: Manifest, test: Resource): Check {
  const { name, span, config } = test;
  const limit = textAt(config, "limit");
  return {
    name,
    span,
    severity: textAt(config, "severity")?.toLowerCase() === "warn" ? "warn" : "error",
    errorIf: textAt(config, "error_if"),
    warnIf: textAt(config, "warn_if"),
    failureCount: textAt(config, "fail_calc"),
    tags: textsAt(config, "tags"),
    rule: {
      kind: "no-rows",
      body: {
        kind: "template",
        dependsOn: manifest.dependsOn(test),
        render: (context) =>
          withReplay((wait) => {
            const sql = renderQuery(manifest, test, { connection: { context, wait } });
            return {
              sql: limit === undefined ? sql : spliced(span, ["select * from (\n", sql, `\n) as _test limit ${limit}`]),
            };
          }),
      },
    },
  };
}

function constraintChecks(subject: Resource): Check[] {
  if (!hasContract(subject) || textAt(subject.config, "materialized") === "view") return [];
  const table = str(new Relation(subject.location));
  const checksOf = (entry: Entry, columns: readonly string[]): Check[] => {
    const type = entry.need("type");
    const keys = columns.join(", ");
    const nulls = `select * from ${table} where ${columns.map((name) => `${name} is null`).join(" or ")}`;
    const repeats = `select ${keys} from ${table} where ${columns.map((name) => `${name} is not null`).join(" and ")} group by ${keys} having count(*) > 1`;
    const broken = `select * from ${table} where not (${entry.at("expression").text})`;
    const queries = new Map(
      Object.entries({ not_null: [nulls], unique: [repeats], primary_key: [nulls, repeats], check: [broken] }),
    );
    return (queries.get(type) ?? []).map((sql) => ({
      name: [sql === nulls ? "not_null" : type, "constraint", subject.name, ...columns].join("_"),
      span: entry.span,
      severity: "error",
      isConstraint: true,
      rule: {
        kind: "no-rows",
        body: {
          kind: "template",
          dependsOn: [subject.name],
          render: async () => ({ sql: spliced(entry.span, [sql]) }),
        },
      },
    }));
  };
  return [
    ...columnsOf(subject).flatMap((column) =>
      column
        .at("constraints")
        .items()
        .flatMap((entry) => checksOf(entry, [column.need("name")])),
    ),
    ...subject.properties.flatMap((model) =>
      model
        .at("constraints")
        .items()
        .flatMap((entry) =>
          checksOf(
            entry,
            entry
              .at("columns")
              .items()
              .map(({ value }) => str(value)),
          ),
        ),
    ),
  ];
}

/** The package of a test that cannot be run without it. */
function absentPackage({ site }: Manifest, { test }: Use): string | undefined {
  const [name = "", owner] = macroName(test).split(".").reverse();
  const isThere =
    owner === undefined || site.packages.some((each) => each.name === owner) || site.macros.find(owner, name);
  return isThere ? undefined : owner;
}

export function readChecks(
  manifest: Manifest,
  contents: readonly Contents[],
  warn: (found: Diagnostic) => void,
): Check[] {
  const uses = manifest.resources.flatMap(usesOf).map((use) => ({ use, absent: absentPackage(manifest, use) }));
  for (const owner of new Set(uses.flatMap(({ absent }) => absent ?? []))) {
    const left = uses.filter(({ absent }) => absent === owner).map(({ use }) => use);
    warn(
      warning({
        code: "package-not-installed",
        message: `The package ${owner} is not installed, so ${left.length} of its tests ${left.length > 1 ? "are" : "is"} left out.`,
        help: "Run `dbt deps` once, so that it is in dbt_packages.",
        span: left[0]?.body.span,
      }),
    );
  }
  const tests = [
    ...uses.flatMap(({ use, absent }) => (absent ? [] : genericTest(manifest, use))),
    ...contents.flatMap((each) => singularTests(manifest, each)),
  ].filter((test) => {
    if (!isEnabled(test)) return false;
    const missing = test.references.find((reference) => !manifest.find(reference, test));
    if (!missing) return true;
    const { message, ...rest } = manifest.unknown(missing);
    if (!manifest.isDisabled(missing))
      warn(warning({ ...rest, message: `${message} The test ${test.name} is left out.` }));
    return false;
  });
  const storing = tests.find(({ config }) => flagAt(config, "store_failures"))?.config.get("store_failures");
  if (storing)
    warn(warning(unsupported("store_failures", storing.span, "The tests run, and show their failing rows.")));
  return [...tests.map((test) => checkOf(manifest, test)), ...manifest.resources.flatMap(constraintChecks)];
}
