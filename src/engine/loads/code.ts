/** A load is never fresh. Its record says that the table holds history, and whether its SQL has changed since it last ran. */
import { digest } from "../../core/fingerprint.js";
import type { Model } from "../../core/model/project.js";
import { codeHash } from "../../core/plan/code-hash.js";
import type { Workspace } from "../workspace.js";

/** As a JSON document. A template's SQL is known only as it runs. */
export async function loadCode({ compiler }: Workspace, { name, body, strategy }: Model): Promise<string> {
  const query = body.kind === "sql" ? codeHash((await compiler.model(name)).query) : undefined;
  return JSON.stringify(digest([query, strategy]));
}
