/** A target keeps two things of a query's text: the names of its columns, and the definition of a view. */

import { IngotError, textOf } from "../core/diagnostic.js";
import { derived, outputsOf, selectAll } from "../core/ir/build.js";
import type { Query } from "../core/ir/nodes.js";
import type { Model, ProjectNode } from "../core/model/project.js";
import { storedAsTable } from "../core/secrets/definitions.js";
import type { Secrets } from "../core/secrets/secrets.js";
import { expand } from "../core/syntax/expand.js";
import type { CompileContext } from "./context.js";
import { withTablesForViews } from "./stand-ins.js";

/** A column with no alias is named after its expression, literals included. */
export function withoutSecretNames(query: Query, secrets: Secrets): Query {
  const tells = ({ name }: { readonly name: string }): boolean => name.includes("'") && secrets.areIn(name);
  if (!outputsOf(query).some(tells)) return query;
  const select = query.kind === "select" ? query : selectAll(derived(query, "_named"));
  const items = select.items.map((item) => (tells(item) ? { ...item, name: secrets.hide(item.name) } : item));
  return { ...select, items };
}

/** No SQL has this of its own. */
const MARK = "\uE000secret";

/** The project's nodes, with a table for each view of plain SQL whose definition would hold a secret. */
export async function withoutSecretViews(
  { project, graph, frontEnd, secrets }: Pick<CompileContext, "project" | "graph" | "frontEnd" | "secrets">,
  warn: CompileContext["warn"],
): Promise<readonly ProjectNode[]> {
  const vars = Object.entries(project.vars).map(([name, value]) => [name, secrets.areIn(value) ? MARK : value]);
  const isMarked = vars.some(([, value]) => value === MARK);
  const definitions = { functions: project.functions, vars: Object.fromEntries(vars) };

  async function readsSecret({ body, span }: Model): Promise<boolean> {
    if (body.kind !== "sql") return false;
    const isGenerated = body.sql.file.path !== span.file.path;
    if (isGenerated && secrets.areIn(textOf(body.sql))) return true;
    try {
      return isMarked && (await expand(body.sql, definitions, frontEnd.tokenize)).sql.text.includes(MARK);
    } catch (error) {
      // It is reported when the model is compiled.
      if (error instanceof IngotError) return false;
      throw error;
    }
  }

  return withTablesForViews({ project, graph }, readsSecret, (view) => {
    warn(storedAsTable(view));
    return { kind: "table" };
  });
}
