import { failure } from "../core/diagnostic.js";
import type { Query } from "../core/ir/nodes.js";
import { storedColumns } from "../core/ir/stored.js";
import { asVersions } from "../core/maintain/load/scd2.js";
import { loadMethodOf } from "../core/model/history.js";
import type { Model } from "../core/model/project.js";
import type { Field } from "../core/types.js";
import { collatedColumns } from "./collations.js";
import type { CompileContext } from "./context.js";

/** The columns of a contract, or of a table that has no query. */
export function declaredColumns(ws: CompileContext, model: Model): Promise<Field[]> {
  const help = "List the columns, each with a name and a type that DuckDB knows.";
  if (model.columns.length === 0)
    throw failure({ code: "bad-config", span: model.span, message: `${model.name} declares no columns.`, help });
  return Promise.all(
    model.columns.map(async ({ name, type: written, span }) => {
      const type = written === undefined ? undefined : await ws.frontEnd.parseType(written);
      if (type) return { name, type };
      throw failure({ code: "bad-config", span, message: `The column ${name} has no known type.`, help });
    }),
  );
}

/** The model's query, with the columns that its strategy adds. */
export async function loadedQuery(ws: CompileContext, model: Model): Promise<Query> {
  const [method, { query }] = [loadMethodOf(model), await ws.compiler.model(model.name)];
  return method?.kind === "scd2" ? asVersions({ compiled: ws, model }, method, query) : query;
}

/** The columns of a load's table: those of its query, and any that its strategy adds. */
export async function loadedColumns(ws: CompileContext, model: Model): Promise<readonly Field[]> {
  const method = loadMethodOf(model);
  if (method?.kind === "ddl") return declaredColumns(ws, model);
  if (method?.kind !== "scd2") return (await ws.compiler.model(model.name)).columns;
  const versions = await loadedQuery(ws, model);
  return collatedColumns(ws, versions, storedColumns(versions));
}
