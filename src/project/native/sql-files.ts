/** What the `.sql` files of a project hold: models, functions, checks and tests. */
import type { Span } from "../../core/diagnostic.js";
import { textOf } from "../../core/diagnostic.js";
import { type Section, sectionsOf, skipComments, subSpan } from "../../core/frontmatter.js";
import type { Check, UnitTest } from "../../core/model/assertions.js";
import type { Declaration } from "../../core/model/declaration.js";
import type { SqlFunction } from "../../core/model/project.js";
import { parseYaml, validate } from "../yaml.js";
import { addressOf, type Config, inProjectFolder } from "./config.js";
import { checkSchema, functionHints, functionSchema, testSchema } from "./schemas.js";

export interface SqlEntities {
  /** `span` is where each is declared. */
  readonly models: { readonly name: string; readonly section: Section; readonly span: Span }[];
  /** The SQL of each model, even of one whose settings are wrong. */
  readonly queries: Span[];
  readonly functions: SqlFunction[];
  readonly checks: Check[];
  readonly tests: UnitTest[];
}

const DEFAULT_CASES = 10;
const unusedHints = Object.fromEntries(functionHints.map((key) => [key, "ingot reads the function's body."]));

function declare(config: Config, declaration: Declaration, into: SqlEntities): void {
  const { span } = declaration;
  const name = addressOf(config, span.file.path, declaration.name);
  const yaml = parseYaml(declaration.settings ?? { ...span, end: span.start });
  if (declaration.kind === "check") {
    const { severity = "error", tags } = validate(checkSchema, yaml);
    into.checks.push({
      name,
      span,
      severity,
      tags,
      rule: { kind: "no-rows", body: { kind: "sql", sql: declaration.sql } },
    });
  } else if (declaration.kind === "test") {
    const { check_order: checkOrder = false, cases = DEFAULT_CASES } = validate(testSchema, yaml).test ?? {};
    const { sql, mocks, expected } = declaration;
    into.tests.push({ name, span, body: { kind: "sql", sql }, mocks, expected, checkOrder, omitted: { cases } });
  } else {
    validate(functionSchema, yaml);
    config.findings.unused(yaml, unusedHints);
    // An extern only vouches for a function of the engine, and the binder knows those.
    if (declaration.kind === "function")
      into.functions.push({ name, span, params: declaration.params, body: declaration.body });
  }
}

export async function readSqlFile(config: Config, text: Span, into: SqlEntities): Promise<void> {
  const { path } = text.file;
  for (const section of sectionsOf(text)) {
    const content = await config.options.classify(section.sql);
    const sql = textOf(section.sql);
    const start = skipComments(sql);
    if (content.kind === "declarations") {
      for (const [index, declaration] of content.declarations.entries()) {
        const settings = declaration.settings ?? (index ? undefined : section.settings);
        await config.findings.attempt(() => declare(config, { ...declaration, settings }, into));
      }
    } else if (content.kind === "query" || section.settings || section.name) {
      const span = section.name?.span ?? subSpan(text, 0, 0);
      if (start < sql.length) into.queries.push(section.sql);
      into.models.push({ name: addressOf(config, path, section.name?.text), section, span });
    } else if (inProjectFolder(config, path) && start < sql.length) {
      config.findings.warn({
        code: "not-a-query",
        message: `${path} is a script, so it is left out.`,
        help: "A model is one query: ingot writes the CREATE and the INSERT.",
        span: subSpan(section.sql, start, start),
      });
    }
  }
}
