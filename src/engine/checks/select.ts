/** Which checks and tests a selection means: those that it names, and those that read a node that it selects. */
import { hasCode, IngotError, usageError } from "../../core/diagnostic.js";
import type { Check, UnitTest } from "../../core/model/assertions.js";
import type { Body } from "../../core/model/body.js";
import type { Selected } from "../../core/model/tool.js";
import { covers, fits, inPath, type Selection, selectNodes } from "../../core/selectors.js";
import { didYouMean } from "../../core/suggest.js";
import type { Workspace } from "../workspace.js";

export type Assertion = ((Check & { readonly kind: "check" }) | (UnitTest & { readonly kind: "test" })) & {
  /** The nodes that it is about. */
  readonly subjects: readonly string[];
};

async function nodesIn({ frontEnd, project, compiler }: Workspace, body: Body): Promise<readonly string[]> {
  if (body.kind === "template") return body.dependsOn;
  // SQL that does not parse is reported when it is run.
  const references = await frontEnd.references(body.sql, project).catch((error: unknown) => {
    if (error instanceof IngotError) return [];
    throw error;
  });
  return [...new Set(references.flatMap(({ path }) => compiler.find(path.join("."))?.name ?? []))];
}

async function checkedNodes(ws: Workspace, { rule }: Check): Promise<readonly string[]> {
  if (rule.kind !== "column") return nodesIn(ws, rule.body);
  const parent = rule.rule.kind === "relationships" ? ws.compiler.find(rule.rule.to) : undefined;
  return parent ? [rule.node, parent.name] : [rule.node];
}

export function assertionsOf(ws: Workspace): Promise<Assertion[]> {
  const { tests, checks } = ws.project;
  return Promise.all([
    ...tests.map(async (test): Promise<Assertion> => {
      return { ...test, kind: "test", subjects: test.model ? [test.model] : await nodesIn(ws, test.body) };
    }),
    ...checks.map(
      async (check): Promise<Assertion> => ({ ...check, kind: "check", subjects: await checkedNodes(ws, check) }),
    ),
  ]);
}

/** The name of a column's rule, as it is declared: `not_null`. */
const ruleOf = (each: Assertion): string | undefined =>
  each.kind === "check" && each.rule.kind === "column" ? each.rule.rule.kind.replace("-", "_") : undefined;

/** dbt's kinds of test. A singular one is a query in a SQL file. */
function typesOf(each: Assertion): string[] {
  if (each.kind === "test") return ["unit"];
  return !ruleOf(each) && each.span.file.path.endsWith(".sql") ? ["data", "singular"] : ["data", "generic", "schema"];
}

function hasTestName(value: string, each: Assertion): boolean {
  const rule = ruleOf(each);
  return (
    (rule !== undefined && fits(value, rule)) ||
    ["", "source_"].some((prefix) => covers(prefix + value, each.name, "_"))
  );
}

/** The selectors that only checks and tests answer to. */
const ownMethods = new Map<string, (value: string, assertion: Assertion) => boolean>([
  ["test_type", (value, assertion) => typesOf(assertion).includes(value)],
  ["test_name", hasTestName],
  ["unit_test", (value, { kind, name }) => kind === "test" && fits(value, name)],
]);

function isNamed({ project }: Workspace, method: string, value: string, assertion: Assertion): boolean {
  const { kind, name } = assertion;
  if (method === "tag") return kind === "check" && (assertion.tags ?? []).some((tag) => fits(value, tag));
  if (method === "resource_type") return value === (kind === "test" ? "unit_test" : "test");
  if (method === "path") return inPath(value, assertion);
  const pattern = project.format === "native" ? `*${value}*` : value;
  return method === "" && (fits(pattern, name) || inPath(value, assertion));
}

function matching(ws: Workspace, all: readonly Assertion[], term: string, scope: string | undefined): Assertion[] {
  const colon = term.indexOf(":");
  const [method, value] = [term.slice(0, Math.max(colon, 0)), term.slice(colon + 1)];
  const own = ownMethods.get(method);
  if (own) return all.filter((each) => own(value, each));
  const named = all.filter((each) => isNamed(ws, method, value, each));
  try {
    const nodes = new Set(selectNodes(ws.project, ws.graph, { select: [term], scope }));
    // A model's own name is not taken for a part of other names.
    const byName = ws.compiler.find(term) ? [] : named;
    return [...byName, ...all.filter(({ subjects }) => subjects.some((name) => nodes.has(name)))];
  } catch (error) {
    if (!hasCode(error, "unknown-model")) throw error;
    if (named.length > 0) return named;
    const names = [...all, ...ws.project.nodes].map(({ name }) => name);
    throw usageError({
      code: "unknown-model",
      message: `No test, check, model, seed or source is named ${term}.`,
      help: `${didYouMean(term, names)}Without --select, all are run.`,
    });
  }
}

/** A constraint is no test to the tool, and goes with its model. */
function selectedByTool(all: readonly Assertion[], selected: Selected | undefined): Assertion[] {
  const isConstraint = (each: Assertion): boolean => each.kind === "check" && each.isConstraint === true;
  return all.filter(
    (each) => !selected || (isConstraint(each) ? each.subjects.some(selected.hasNode) : selected.hasAssertion(each)),
  );
}

export async function selectAssertions(ws: Workspace, selection: Selection): Promise<Assertion[]> {
  const { select = [], exclude = [], scope } = selection;
  const all = await assertionsOf(ws);
  if (ws.project.tool) return selectedByTool(all, ws.project.tool.select(selection));
  const isWhole = (text: string): boolean =>
    [...all, ...ws.project.nodes].some(({ name, span }) => name === text || span.file.path === text);
  const union = (selectors: readonly string[]): ReadonlySet<Assertion> =>
    new Set(
      selectors
        .flatMap((text) => (isWhole(text.replace(/^\+|\+$/g, "")) ? [text] : text.trim().split(/\s+/)))
        .flatMap((word) =>
          word
            .split(",")
            .map((term) => matching(ws, all, term, scope))
            .reduce((a, b) => a.filter((each) => b.includes(each))),
        ),
    );
  const [selected, excluded] = [select.length > 0 ? union(select) : undefined, union(exclude)];
  return all.filter((each) => (selected?.has(each) ?? true) && !excluded.has(each));
}
