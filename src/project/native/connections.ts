/** The `connections` of ingot.yml. */
import { statSync } from "node:fs";
import { resolve } from "node:path";
import * as z from "zod";
import { hasCode, type Span, usageError } from "../../core/diagnostic.js";
import type { Connection } from "../../core/model/connection.js";
import type { ReadOptions } from "../../core/model/reader.js";
import type { Target } from "../../core/model/target.js";
import { didYouMean } from "../../core/suggest.js";
import { badSettings } from "../findings.js";
import { namesIn, withEnvironment } from "../targets.js";
import { validate, type Yaml } from "../yaml.js";

const text = z.string().min(1, "It cannot be empty.");

export const connectionSchema = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("postgres"), url: text.describe("postgres://user:password@host:port/database") }),
  z.strictObject({ type: z.literal("duckdb"), database: text.describe("The file, from the project's folder.") }),
]);

/** In each spelling that a message could have. */
const passwordsIn = (url: string): string[] =>
  [/:\/\/[^:/@]*:(.+)@/s, /[?&](?:ssl)?password=([^&]+)/]
    .flatMap((pattern) => pattern.exec(url)?.[1] ?? [])
    .flatMap((password) => [password, new URLSearchParams(`p=${password}`).get("p") ?? password]);

/** In a password, an @, /, ? or # that is not encoded would make a part of it a host or a database, which messages name. */
const wellFormed = /^postgres(ql)?:\/\/([^/?#]*@)?([^@/?#:]*|\[[^\]]*\])(:\d*)?(\/[^@?#]*)?(\?(\w+=[^&#]*(&|$))*)?$/;

function readConnection(yaml: Yaml, system: Connection["system"], { root, env, secrets }: ReadOptions): Connection {
  const written = yaml.at(system === "postgres" ? "url" : "database");
  const filled = (): string => String(withEnvironment(written, env).value);
  const names = namesIn(String(written.value));
  for (const name of names) secrets?.note(name, env[name]);
  if (system === "duckdb") return { system, address: () => resolve(root, filled()) };

  const isSet = names.every((name) => env[name] !== undefined);
  secrets?.note("password", passwordsIn(isSet ? filled() : String(written.value)));
  return {
    system,
    address() {
      if (wellFormed.test(filled())) return filled();
      const help = "Write postgres://user:password@host:5432/database, and percent-encode signs in the password.";
      throw usageError({
        code: "bad-value",
        message: "This is not the URL of a PostgreSQL database.",
        help,
        span: written.keySpan,
      });
    },
  };
}

export function readConnections(yaml: Yaml, options: ReadOptions): Map<string, Connection> {
  const declared = validate(z.record(z.string(), connectionSchema).nullish(), yaml) ?? {};
  return new Map(
    Object.entries(declared).map(([name, { type }]) => [name, readConnection(yaml.at(name), type, options)]),
  );
}

function isAt(file: string | undefined, { system, address }: Connection): boolean {
  if (system !== "duckdb" || file === undefined) return false;
  try {
    const [own, other] = [file, address()].map((path) => {
      const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
      return stats ? `${stats.dev}:${stats.ino}` : path;
    });
    return own === other;
  } catch (error) {
    if (hasCode(error, "unset-variable")) return false;
    throw error;
  }
}

/** `span` is where a source names it. */
export function usableConnection(
  connections: ReadonlyMap<string, Connection>,
  name: string,
  target: Target,
  span: Span,
): Connection {
  const connection = connections.get(name);
  if (!connection) {
    const help = `${didYouMean(name, [...connections.keys()])}Declare it under connections in ingot.yml.`;
    throw badSettings(span, `There is no connection named ${name}.`, help);
  }
  if (!("database" in target)) return connection;
  if (isAt(target.publish, connection)) {
    const message = `Target ${target.name} would publish its copy over the database of connection ${name}.`;
    throw badSettings(span, message, "Give `publish` another path.");
  }
  if (!isAt(target.database, connection)) return connection;
  const help = "Build into another file, or remove `connection` to read the table as one of the target's own.";
  throw badSettings(
    span,
    `Connection ${name} is the database of target ${target.name}, and is only for reading.`,
    help,
  );
}
