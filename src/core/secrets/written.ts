/** Passwords and tokens that are written in a YAML file. */
import { type Span, wholeFile } from "../diagnostic.js";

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
