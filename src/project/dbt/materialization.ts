/** Models that macros write: by a project's own materialization, or by one of dbt's that the project has altered. */
import { failure, IngotError, isWritten, type Span, textOf } from "../../core/diagnostic.js";
import type { WorkContext } from "../../core/model/body.js";
import { currentTag, str, truthy, type Value, withReplay } from "../jinja/index.js";
import type { Connection } from "./adapter.js";
import { listOf, textAt } from "./config.js";
import type { Manifest } from "./manifest.js";
import { cannotReplace, ownMacro, ownMaterialization, ownStrategy, strategyName } from "./overrides.js";
import { asHook, evaluateAt } from "./parse.js";
import { Relation } from "./relation.js";
import type { Resource } from "./resource.js";
import type { Site } from "./site.js";
import { checkMergeClauses } from "./strategy.js";
import { runningEnvironment } from "./template.js";

/** The macro that writes a model, with its package, and where the project asks for it. */
export interface Materialization {
  readonly macro: string;
  readonly span: Span;
}

/** Undefined where ingot's own strategies do what dbt would. */
export function materializationOf(site: Site, resource: Resource): Materialization | undefined {
  const { kind, config, span } = resource;
  const name = textAt(config, "materialized") ?? "";
  const [whole, part] = [ownMaterialization(site, name), ownMacro(site, resource)];
  const altered = whole ?? part;
  if (altered && kind !== "model") throw cannotReplace(altered, resource, `${kind}s`);
  const strategy = name === "incremental" ? strategyName(resource) : undefined;
  if (altered && strategy === "microbatch") throw cannotReplace(altered, resource, "microbatch models");
  if (whole) return { macro: `${whole.from}.${whole.name}`, span: whole.block.span };
  const hasClauses = strategy === "merge" && truthy(config.get("merge_clauses")?.value);
  if (hasClauses) checkMergeClauses(resource);
  const custom = ownStrategy(site, resource);
  if (part && (!["view", "table", "incremental"].includes(name) || (strategy === "insert_overwrite" && !custom)))
    throw cannotReplace(part, resource, `${strategy ?? name} models`);
  return part || custom || hasClauses ? { macro: `dbt.materialization_${name}_duckdb`, span } : undefined;
}

/** What a materialization sees beyond the names of a model. */
function namesFor(manifest: Manifest, resource: Resource, connection: Connection, sql: string) {
  const usual = runningEnvironment(manifest, resource, { connection });
  const hooks = (key: string) => (): Value => {
    const { value, span = resource.span } = resource.config.get(key) ?? {};
    return listOf(value).map((written) => {
      const hook = asHook(written, span, usual);
      return new Map<Value, Value>([["transaction", true], ...(hook instanceof Map ? hook : [["sql", hook] as const])]);
    });
  };
  const model = (): Value => {
    const node = usual.lookUp("model");
    return new Map([...(node instanceof Map ? node : []), ["compiled_code", sql], ["compiled_sql", sql]]);
  };
  return {
    model,
    sql: () => sql,
    compiled_code: () => sql,
    pre_hooks: hooks("pre_hook"),
    post_hooks: hooks("post_hook"),
  };
}

const namesRelations = (result: Value): boolean => {
  const relations = result instanceof Map ? result.get("relations") : undefined;
  return Array.isArray(relations) && relations.every((each) => each instanceof Relation);
};

const defines = /\bcreate\s+(?:or\s+replace\s+)?(?:view|macro|function)\b/i;

/** The database keeps the text of a view or a function, so that must hold no credential. */
function keepingSecrets({ options }: Site, { name, span }: Resource, context: WorkContext): WorkContext {
  return {
    ...context,
    async query(sql) {
      if (!defines.test(sql) || !options.secrets?.areIn(sql)) return context.query(sql);
      throw failure({
        code: "secret-in-definition",
        message: `The materialization of ${name} would store a credential in the definition of a view or a function.`,
        help: "Materialize the model as a table.",
        span,
      });
    },
  };
}

/** A statement that fails is shown at the tag that sent it. */
const placing = (context: WorkContext): WorkContext => ({
  ...context,
  query(sql) {
    const tag = currentTag();
    return context.query(sql).catch((error: unknown) => {
      if (!(error instanceof IngotError) || !isWritten(tag)) throw error;
      throw new IngotError(
        error.diagnostics.map((each) => ({ ...each, span: each.span ?? tag })),
        error.kind,
      );
    });
  },
});

/** Runs the materialization on the model's query. */
export async function materialize(
  manifest: Manifest,
  resource: Resource,
  { macro, span }: Materialization,
  query: Span,
  context: WorkContext,
): Promise<void> {
  await context.query(
    `create schema if not exists ${str(new Relation({ ...resource.location, identifier: undefined }))}`,
  );
  let result: Value;
  try {
    result = await withReplay((wait) => {
      const connection = { context: keepingSecrets(manifest.site, resource, placing(context)), wait };
      const names = namesFor(manifest, resource, connection, textOf(query));
      return evaluateAt(`${macro}()`, span, runningEnvironment(manifest, resource, { connection, names }), {});
    });
  } catch (error) {
    if (!context.isDryRun || !(error instanceof IngotError) || context.signal?.aborted) throw error;
    return context.note(
      `A run may go on from here, with what these statements have made. Without it: ${error.message}`,
    );
  }
  if (namesRelations(result)) return;
  throw failure({
    code: "bad-materialization",
    message: `The materialization of ${resource.name} does not return the relations that it has made.`,
    help: "End it with {{ return({'relations': [target_relation]}) }}.",
    span,
  });
}
