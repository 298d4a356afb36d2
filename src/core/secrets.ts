/** Keeps passwords and tokens out of diagnostics. */
import { type Span, wholeFile } from "./diagnostic.js";

const secretWords = "passw|passphrase|pwd|token|secret|credential|(?:access|private|api)_?key";
const secretKey = String.raw`(?:(?:${secretWords})\w{0,40}|\bpass)["']?[ \t]*[:=]`;
// A reference to the environment is no secret, and a diagnostic may be about it.
const reference = String.raw`(?!["']?(?:\$\{|\{\{))`;

/** Each has two groups: what leads up to a secret, and the secret. */
const writtenSecrets = [
  // Below its key.
  new RegExp(String.raw`(${secretKey}[ \t]*(?:[|>][-+]?)?\n[ \t]+)${reference}((?!-|[\w-]+:(?:\s|$))\S.*)`, "gim"),
  // Beside its key, up to the next key of the line.
  new RegExp(String.raw`(${secretKey}[ \t]*)${reference}(".*"|'.*'|\S.*?)(?=, +\w+: |$)`, "gim"),
  // In a URL.
  /(:\/\/[^\s:/@]{0,200}:)([^\s/]{1,500})(?=@)/g,
];

/** A diagnostic shows its line, so the places in a YAML file point into a copy with the secrets starred out. */
export const withoutSecrets = ({ file }: Span): Span =>
  wholeFile(
    file.path,
    writtenSecrets.reduce(
      (text, pattern) => text.replace(pattern, (_, lead: string, secret: string) => lead + "*".repeat(secret.length)),
      file.text,
    ),
  );

/** A shorter value, such as `1` or `true`, would be found everywhere. */
const SHORTEST_SECRET = 6;
const secretVariable = new RegExp(secretWords.replace("pwd", "_pwd"), "i");

/** An engine's message may quote a setting that came from the environment. */
export const hideEnvironment = (text: string, env: Readonly<Record<string, string | undefined>>): string =>
  Object.entries(env).reduce(
    (rest, [name, value = ""]) =>
      value.length >= SHORTEST_SECRET && secretVariable.test(name) ? rest.replaceAll(value, "***") : rest,
    text,
  );
