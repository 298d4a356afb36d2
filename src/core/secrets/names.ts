/** Which variables are credentials. */

const credential =
  /passw(?:or)?d|passphrase|(?:secrets?|token|credentials?)(?![a-z])|(?:^|_)(?:pass|pw|pat|creds)(?:_|$)|_pwd|pwd_|(?:access|private|secret|api|auth|account|encryption|signing|hmac|license|master)_?key(?![a-z])/;

/** `token_limit` and `password_file` say something about a credential, and are none. */
const aboutOne =
  /^(?:max|min|num|use|has|is)_|_(?:count|limit|length|size|rate|ttl|days|type|name|col|column|field|table|file|path|dir|enabled)$/;

export function isSecretName(name: string): boolean {
  const words = name
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .replace(/\W/g, "_")
    .toLowerCase();
  return words.startsWith("dbt_env_secret") || (credential.test(words) && !aboutOne.test(words));
}

/** Such a value switches something on or off. */
const isSwitch = (text: string): boolean => /^(?:|0|1|true|false|yes|no|on|off|null|none)$/i.test(text);

/** The secrets in a variable: all of it if its name says so, or else its parts that have such names, or a URL's password. */
export function secretsOf(name: string, value: unknown, isSecret = isSecretName(name)): string[] {
  if (typeof value === "object" && value !== null) {
    const parts: [unknown, unknown][] = value instanceof Map ? [...value] : Object.entries(value);
    return parts.flatMap(([key, part]) => secretsOf(name, part, isSecret || isSecretName(String(key))));
  }
  const text = ["string", "number", "bigint"].includes(typeof value) ? String(value).trim() : "";
  const found = isSecret ? text : (/:\/\/[^\s:/@]*:([^\s/]+)@/.exec(text)?.[1] ?? "");
  return isSwitch(found) ? [] : [found];
}
