/** A native load's table follows its model's columns by the rules of every other native table. */

import { failure } from "../../diagnostic.js";
import { storedAlike } from "../../held-types.js";
import { abilitiesOf } from "../../model/abilities.js";
import type { Load } from "../../model/load.js";
import { type Field, findNamed } from "../../types.js";
import { refuseColumnRemoval, type SchemaChange, schemaChange } from "../schema-change.js";
import type { Compiled } from "../situation.js";
import type { LoadJob } from "./increment.js";
import { bookkeepingNames, versionColumns } from "./scd2-conventions.js";

/** Delta holds some types as others, such as HUGEINT as DECIMAL(38,0). That is no change of type. */
export const asDeclared = ({ project }: Compiled, stored: readonly Field[], wanted: readonly Field[]): Field[] =>
  stored.map(({ name, type }) => {
    const declared = abilitiesOf(project.target).isDatabase ? undefined : findNamed(wanted, name)?.type;
    return { name, type: declared && storedAlike(declared, type) ? declared : type };
  });

export async function evolve(
  { compiled, model, allowColumnRemoval }: LoadJob,
  { method }: Load,
  stored: readonly Field[],
): Promise<Pick<SchemaChange, "changes" | "writes"> & { readonly columns: readonly Field[] }> {
  const columns = await compiled.loadedColumns(model);
  const change = await schemaChange(
    compiled,
    { table: model.table, columns },
    asDeclared(compiled, stored, columns),
    model,
  );
  const lacksHistory = method.kind === "scd2" && bookkeepingNames(method).some((name) => !findNamed(stored, name));
  const dropsHistory = versionColumns.every((name) => findNamed(stored, name) && !findNamed(columns, name));
  const obstacles = [
    ...change.obstacles,
    ...(lacksHistory ? ["it holds no versions"] : []),
    ...(dropsHistory ? ["it holds versions"] : []),
  ];
  if (obstacles.length > 0) {
    throw failure({
      code: "schema-changed",
      span: model.span,
      message: `The table of ${model.name} cannot be changed in place, because ${obstacles.join(", and ")}.`,
      help: `Keep its strategy, and its types with a CAST, or pass --discard-history ${model.name}, which keeps only the rows that the query gives now.`,
    });
  }
  if (!allowColumnRemoval) refuseColumnRemoval(model, change);
  return { ...change, columns };
}
