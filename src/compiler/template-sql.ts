/** The engine's own queries, written as SQL around queries and expressions that are already resolved. */

import { wholeFile } from "../core/diagnostic.js";
import type { Fragment } from "../core/ir/fragment.js";
import type { Cte, Query } from "../core/ir/nodes.js";
import type { Catalog } from "../core/resolve/catalog.js";
import { printExpr } from "../dialects/duckdb/print.js";
import type { CompileContext } from "./context.js";

const isList = (fragment: Fragment): fragment is readonly Fragment[] => Array.isArray(fragment);

export function resolveFragments(
  ws: CompileContext,
  strings: readonly string[],
  fragments: readonly Fragment[],
): Promise<Query> {
  const ctes = new Map<Query, Cte>();

  function spell(fragment: Fragment): string {
    if (isList(fragment)) return fragment.map(spell).join(", ");
    if ("raw" in fragment) return fragment.raw;
    if ("type" in fragment) return `(${printExpr(fragment)})`;
    const cte = ctes.get(fragment) ?? { name: `_ingot_${ctes.size + 1}`, query: fragment };
    ctes.set(fragment, cte);
    return cte.name;
  }

  const text = strings.map((piece, at) => piece + spell(fragments[at] ?? [])).join("");
  const { catalog } = ws.compiler;
  const withFragments: Catalog = {
    ...catalog,
    async table(reference) {
      const cte = [...ctes.values()].find(({ name }) => name === reference.path.join("."));
      return cte ? { kind: "inline", cte } : catalog.table(reference);
    },
  };
  return ws.frontEnd.resolve(wholeFile("<generated>", text), withFragments);
}
