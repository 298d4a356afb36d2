/** A load is never fresh, but an environment must know whether its SQL has changed since it last ran. */
import { digest } from "../../core/fingerprint.js";
import type { Model } from "../../core/model/project.js";
import { codeHash } from "../../core/plan/code-hash.js";
import { type TableName, tableKey } from "../../core/relation.js";
import type { Workspace } from "../contracts.js";

export const loadKey = (table: TableName): string => `load:${tableKey(table)}`;

/** As a JSON document. */
export const loadCode = async ({ compiler }: Workspace, { name, strategy }: Model): Promise<string> =>
  JSON.stringify(digest([codeHash((await compiler.model(name)).query), strategy]));
