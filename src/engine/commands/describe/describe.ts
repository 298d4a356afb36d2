/** All that `diff` asks of a target, as data that holds no rows and says nothing of where the target is. */

import { createCompiler } from "../../../compiler/compiler.js";
import { withHiddenReads } from "../../../compiler/hidden-reads.js";
import { typedColumns } from "../../../compiler/sources.js";
import { IngotError, present, usageError } from "../../../core/diagnostic.js";
import { digest } from "../../../core/fingerprint.js";
import type { Opaque, Query, Scan } from "../../../core/ir/nodes.js";
import { isOpaque, scansOf } from "../../../core/ir/walk.js";
import { withoutSecrets } from "../../../core/maintain/outline.js";
import { abilitiesOf } from "../../../core/model/abilities.js";
import { isFullyTyped, originOf, type Project, type Source } from "../../../core/model/project.js";
import { codeHash } from "../../../core/plan/code-hash.js";
import { isRemote, type TableName, tableKey } from "../../../core/relation.js";
import type { Secrets } from "../../../core/secrets/secrets.js";
import { stateKey } from "../../../core/state/keys.js";
import type { Clock } from "../../../core/time.js";
import { isOfTarget, isOurs, ownersOf } from "../../safety/ownership.js";
import { schemasOf } from "../../safety/roster.js";
import { type Session, sessionFor } from "../../state/session.js";
import type { Workspace } from "../../workspace.js";
import {
  type Columns,
  columnsJson,
  DESCRIPTION_FORMAT,
  type DescribedSource,
  type DescribedTable,
  type Description,
  type Held,
} from "./description.js";
import { describedHelpers, describeOwn, heldIn, noteKept, rosterOf, unlessBroken } from "./tables.js";

export function refuseOtherFormats({ format }: Pick<Project, "format">): void {
  if (format === "native") return;
  const [tool, instead] = {
    dbt: ["dbt", " With no warehouse, `ingot ls --select state:modified+ --state DIR` lists what a change touches."],
    bruin: ["Bruin", ""],
    profiles: ["Profiles", ""],
  }[format];
  throw usageError({
    code: "unsupported",
    message: `A description cannot stand for the target of a ${tool} project: its templates may query the warehouse, and the SQL that they give is known only then.`,
    help: `Run \`ingot diff --format markdown\` where the target can be read.${instead}`,
  });
}

export const probeKey = (query: Opaque, secrets: Secrets): string => codeHash(withoutSecrets(query, secrets));

export const isReadInPlace = ({ target }: Project, source: Source): boolean =>
  originOf(source) !== undefined && abilitiesOf(target).isEmbedded;

const sortedBy = <T>(items: readonly T[], keyOf: (item: T) => string): T[] =>
  items.toSorted((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));

async function heldBy({ inputs, expiry }: Session, scan: Scan, clock: Clock): Promise<Held> {
  const { input } = scan;
  const { content } = present((await inputs.of([scan])).get(input), "source");
  const { expired } = await expiry.shortfall(clock.grain, [{ input, reaches: [] }]);
  const lacking = [...expired].flatMap(([start, rows]) => (rows > 0 ? start : []));
  return {
    ...heldIn(content.partitions.keys(), clock),
    ...(lacking.length > 0 && { expired: heldIn(lacking, clock).windows }),
  };
}

/** As its readers would find it in the next run. */
async function describeSource(session: Session, source: Source): Promise<DescribedSource[]> {
  const { ws } = session;
  const { name, span, table } = source;
  const leaveOut = (what: string) => (error: unknown) => {
    if (!(error instanceof IngotError) || ws.signal?.aborted) throw error;
    const message = `The description lacks the ${what} of ${name}. ${error.message}`;
    return void ws.warn({
      code: "not-described",
      span,
      message,
      help: "Describe the target where the source can be read.",
    });
  };
  const scan = await ws.compiler.scanOf(name).catch(leaveOut("columns"));
  if (!scan) return [];
  const { clock, columns } = scan;
  const held = clock && (await heldBy(session, scan, clock).catch(leaveOut("partitions")));
  const shape = { name, columns: columnsJson(columns), held };
  if (!isReadInPlace(ws.project, source)) return [{ ...shape, table }];
  const declared = columnsJson(await typedColumns(ws, source));
  const location = digest(source.location);
  return [{ ...shape, location, isRemote: isRemote(scan.relation), declared, isFullyTyped: isFullyTyped(source) }];
}

/** Each model is compiled a second time, to hear what it asks of the target. */
async function probesOf(ws: Workspace, queries: ReadonlyMap<string, Query>): Promise<[string, Columns][]> {
  const probes = new Map<string, Columns>();
  const compiler = createCompiler({
    ...ws,
    async probe(query, ask) {
      const columns = await ask();
      probes.set(probeKey(query, ws.secrets), columnsJson(columns));
      return columns;
    },
  });
  for (const [name, query] of queries)
    if (isOpaque(query) || scansOf(query).some(({ relation }) => relation.kind === "external"))
      await compiler.model(name);
  return sortedBy([...probes], ([key]) => key);
}

async function compiledQueries(ws: Workspace): Promise<Map<string, Query>> {
  const models = ws.project.nodes.filter(({ kind }) => kind === "model");
  const compiled = await Promise.all(models.map(({ name }) => unlessBroken({ ws }, ws.compiler.model(name))));
  return new Map(compiled.flatMap((each) => (each ? [[each.model.name, each.query] as const] : [])));
}

/** `queries` say which tables of others are read. Of the rest, a name is enough to tell that it is taken. */
async function describeTables(session: Session, queries: Iterable<Query>): Promise<DescribedTable[]> {
  const { ws, store } = session;
  const nodes = new Map(
    ws.project.nodes.flatMap((node) => (node.kind === "source" ? [] : [[tableKey(node.table), node] as const])),
  );
  const names = new Set(ws.project.nodes.map(({ name }) => name));
  const listed = (await Promise.all(schemasOf(ws, await rosterOf(session)).map(session.tablesIn))).flat();
  store.prefetch(listed.flatMap(describedHelpers).map(stateKey));
  const owners = await ownersOf(session, listed);
  const described = new Map<string, DescribedTable[]>(
    listed.map((table) => [tableKey(table), [{ ...table, kind: undefined }]]),
  );
  for (const { input, relation, columns } of [...queries].flatMap(scansOf))
    if (relation.kind === "table" && !names.has(input))
      described.set(tableKey(relation), [{ ...relation, columns: columnsJson(columns) }]);
  const own = listed.filter((table) => [isOurs, isOfTarget].every((is) => is(session, owners.get(tableKey(table)))));
  await Promise.all(
    own.map(async (table: TableName) =>
      described.set(tableKey(table), await describeOwn(session, table, nodes.get(tableKey(table)))),
    ),
  );
  return sortedBy([...described.values()].flat(), (table) => tableKey({ ...table, kind: "table" }));
}

export async function describe(opened: Workspace): Promise<Description> {
  refuseOtherFormats(opened.project);
  const ws = await withHiddenReads(opened);
  const { project, compiler } = ws;
  const { name, type, schema } = project.target;
  const session = await sessionFor(ws, { dryRun: true }, project.nodes);
  const queries = await compiledQueries(ws);
  await noteKept(session);
  const tables = await describeTables(session, queries.values());
  const sources = await Promise.all(
    project.nodes.flatMap((node) => (node.kind === "source" ? describeSource(session, node) : [])),
  );
  if (!tables.some(({ record }) => record)) {
    const message = `Target ${name} has no table of this project, so every model will count as new.`;
    ws.warn({ code: "nothing-built", message, help: "Choose another with --target, or run the project there first." });
  }
  const catalog = "catalog" in project.target ? project.target.catalog : undefined;
  const hidden = [...compiler.hiddenInputs].flatMap(([reader, inputs]): [string, string[]][] =>
    inputs.length > 0 ? [[reader, inputs.toSorted()]] : [],
  );
  const description: Description = {
    ingot: "description",
    format: DESCRIPTION_FORMAT,
    project: project.declaredName,
    target: { name, type, schema, catalog, version: session.backend.traits.version },
    schemas: schemasOf(ws, await rosterOf(session)).sort(),
    sources: sortedBy(sources.flat(), (source) => source.name),
    tables,
    probes: await probesOf(ws, queries),
    hiddenReads: sortedBy(hidden, ([reader]) => reader),
  };
  // SQL can put a secret into the name of a column or a field.
  return ws.secrets.areIn(JSON.stringify(description)) ? ws.secrets.hideIn(description) : description;
}
