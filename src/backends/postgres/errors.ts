/** What `pg` throws, as one message each. A URL is never repeated. The codes are PostgreSQL's SQLSTATEs, or Node's. */
import { failure, IngotError } from "../../core/diagnostic.js";
import { isCut } from "../remote/retry.js";

interface PgError extends Error {
  readonly code?: string;
  readonly severity?: string;
  readonly path?: string;
  readonly errors?: readonly Error[];
}

/** The server refused one statement, and the session goes on. */
export const isRefusal = (error: unknown): boolean =>
  /^(?!08|57P|25P03)[\dA-Z]{5}$/.test((error as PgError).code ?? "") && "severity" in (error as object);

/** A connection that broke, a server that is starting, stopping or full, and a conflict with a standby's recovery. */
export function mayPass(error: unknown): boolean {
  const { code = "", message } = error as PgError;
  const isDropped = /^Connection terminated unexpectedly|not queryable|gone silent/.test(message);
  return isDropped || isCut(code) || /^(08(?!P01)...|57P0[123]|53300|40001|40P01)$/.test(code);
}

/** `what` is a connection, or a table of one. */
export function postgresError(error: unknown, what: string): unknown {
  const { code = "", message, errors, path, severity } = error as PgError;
  // One with a path is the local disk's.
  if (error instanceof IngotError || path !== undefined || /^(ENOSPC|EDQUOT)$/.test(code)) return error;
  const lacksPassword = /password must be a/.test(message);
  const said = lacksPassword ? "it asks for a password, and there is none" : message || errors?.[0]?.message || code;
  if (/^(28...|3D000)$/.test(code) || lacksPassword || /^SASL/.test(said)) {
    const help = "Correct the user, the password and the database in the connection's url.";
    return failure({ code: "login-refused", message: `PostgreSQL refuses the login for ${what}: ${said}`, help });
  }
  if (severity === undefined || !isRefusal(error)) {
    const help =
      "Check that the server is up, and the host, port and sslmode in the url. Then run again: nothing was lost.";
    return failure({ code: "unreachable", message: `PostgreSQL cannot be reached for ${what}: ${said}`, help });
  }
  const help =
    code === "42501"
      ? "Grant the user USAGE on the schema and SELECT on the table, or on the columns that the source declares."
      : "Mend that on the server, and run again: nothing was lost.";
  return failure({ code: "query-failed", message: `PostgreSQL cannot read ${what}: ${said}`, help });
}
