/** The SQL that a template gave as typed IR, so that it is kept like any plain table. */
import { flatName } from "../core/address.js";
import { failure, IngotError, textOf, wholeFile } from "../core/diagnostic.js";
import { digest } from "../core/fingerprint.js";
import { conform } from "../core/ir/build.js";
import type { Query } from "../core/ir/nodes.js";
import { asStored, storedColumns } from "../core/ir/stored.js";
import { layoutOf, unpredictableIn } from "../core/links/layout.js";
import type { Plain } from "../core/maintain/situation.js";
import { abilitiesOf } from "../core/model/abilities.js";
import type { Model } from "../core/model/project.js";
import type { Catalog, TableBinding, TableReference } from "../core/resolve/catalog.js";
import { type Field, sameType } from "../core/types.js";
import { collatedColumns, collatesByDefault } from "./collations.js";
import type { CompileContext } from "./context.js";
import type { Binding, Look, Surroundings } from "./sight.js";
import { verbatim } from "./verbatim.js";

const notAsWritten = (message: string): IngotError =>
  failure({ code: "verbatim", message, help: "It runs as it is written." });

const sameColumns = (ours: readonly Field[], theirs: readonly Field[]): boolean =>
  ours.length === theirs.length &&
  ours.every(({ name, type }, at) => name === theirs[at]?.name && sameType(type, theirs[at].type));

/** With its views inlined. Its places are in the rendered text, since the cache cannot hold a template. */
function resolveLook(ws: CompileContext, top: Look): Promise<Query> {
  const views = new Map<Look, Promise<TableBinding>>();

  async function inline({ input, columns }: Binding, view: Look): Promise<TableBinding> {
    const query = await resolved(view);
    if (!sameColumns(storedColumns(query), columns))
      throw notAsWritten(`The view ${input} has other columns than its SQL gives.`);
    return { kind: "inline", cte: { name: flatName(input), query: asStored(query, columns) } };
  }

  async function tableIn({ bindings }: Look, { path }: TableReference): Promise<TableBinding> {
    const binding = bindings.find((each) => JSON.stringify(each.path) === JSON.stringify(path));
    if (!binding) throw notAsWritten(`${path.join(".")} is no plain table.`);
    const { view, table, input, columns } = binding;
    if (!view) return { kind: "stored", relation: table, input, columns };
    const inlined = views.get(view) ?? inline(binding, view);
    views.set(view, inlined);
    return inlined;
  }

  function resolved(look: Look): Promise<Query> {
    const catalog: Catalog = { ...ws.compiler.catalog, table: (reference) => tableIn(look, reference) };
    return ws.frontEnd.resolve(wholeFile(`${look.sql.file.path}, as rendered`, textOf(look.sql)), catalog);
  }

  return resolved(top);
}

const placesOf = ({ bindings }: Look): unknown => bindings.map(({ table, view }) => (view ? placesOf(view) : table));

/** Or why it has to run as it is written. `declared` are the columns of its contract. */
export async function plainOf(
  ws: CompileContext,
  around: Surroundings,
  { name }: Model,
  look: Look,
  declared: readonly Field[] | undefined,
): Promise<Plain | string> {
  const { target } = ws.project;
  const collates = collatesByDefault(target);
  const key = digest([target.type, look.code, textOf(look.sql), placesOf(look), declared, collates]);

  async function compile(): Promise<Omit<Plain, "layout"> | string> {
    const own = await resolveLook(ws, look);
    const unseen = unpredictableIn(own);
    if (unseen) return unseen.says;
    const bound = abilitiesOf(target).isDatabase ? await verbatim(ws, look.sql, around) : undefined;
    const found = await collatedColumns(ws, own, storedColumns(own));
    if (bound && !sameColumns(found, storedColumns(bound)))
      return "ingot would name or type its columns in another way";
    return declared ? { query: conform(own, declared), columns: declared } : { query: own, columns: found };
  }

  const compiled = await ws.compiler.kept(name, key, "query", compile).catch((error: unknown) => {
    if (!(error instanceof IngotError)) throw error;
    return `ingot cannot analyse its SQL: ${error.message.split("\n")[0]}`;
  });
  if (typeof compiled === "string") return compiled;
  const { query, columns } = compiled;
  // Any of its inputs may have been stored in some order, on which the other tool's result would rest.
  const options = { collates, readsSorted: true };
  const layout = async (): ReturnType<Plain["layout"]> => layoutOf(query, (each) => asStored(each, columns), options);
  return { query, columns, layout: () => ws.compiler.kept(name, key, "layout", layout) };
}
