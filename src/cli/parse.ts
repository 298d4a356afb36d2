/** Turns the command table into a commander program, and a command line into one command's typed values. */
import { CommanderError, Option, Command as Program } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { badArguments, type Values } from "./flags.js";
import { everyCommand } from "./shared-flags.js";
import { type CommandName, type CommandSpec, commands, families } from "./table.js";

export interface Invocation {
  readonly kind: "command";
  readonly name: CommandName;
  readonly args: Readonly<Record<string, unknown>>;
  readonly flags: Values<typeof everyCommand> & Readonly<Record<string, unknown>>;
}

/** Help and the version are answered here. */
export type Parsed = Invocation | { readonly kind: "text"; readonly text: string };

const allTyped = (value: unknown): readonly string[] => (value === undefined ? [] : [value].flat().map(String));

function mapValues<T, U>(record: Readonly<Record<string, T>>, map: (value: T, index: number) => U): Record<string, U> {
  return Object.fromEntries(Object.entries(record).map(([key, value], index) => [key, map(value, index)]));
}

function define(command: Program, name: CommandName, chosen: (invocation: Invocation) => void): void {
  const spec: CommandSpec = commands[name];
  command.summary(spec.summary).description(`${spec.summary}.${spec.details ? ` ${spec.details}` : ""}`);
  if (spec.alias) command.alias(spec.alias);
  if (spec.examples) command.addHelpText("after", ["\nExamples:", ...spec.examples].join("\n  "));
  for (const { syntax, help } of Object.values(spec.args)) command.argument(syntax, help);

  const readers = mapValues({ ...spec.flags, ...everyCommand } as CommandSpec["flags"], (flag) => {
    const keys = flag.options.map(({ syntax, help, group = "Options" }) => {
      const option = new Option(syntax, help).helpGroup(`${group}:`);
      if (option.required) option.argParser<string[]>((value, earlier = []) => [...earlier, value]);
      command.addOption(option);
      return option.attributeName();
    });
    return () => flag.read(...keys.map((key) => allTyped(command.getOptionValue(key))));
  });
  command.action(() =>
    chosen({
      kind: "command",
      name,
      args: mapValues(spec.args, (argument, index) => argument.read(allTyped(command.processedArgs[index]))),
      flags: mapValues(readers, (read) => read()) as Invocation["flags"],
    }),
  );
}

function addCommands(program: Program, chosen: (invocation: Invocation) => void): void {
  for (const name of Object.keys(commands) as CommandName[]) {
    const [first = "", second] = name.split(" ");
    const top =
      program.commands.find((command) => command.name() === first) ??
      program.command(first).helpGroup(`${commands[name].section}:`);
    if (second) top.description(families[first] ?? "");
    define(second ? top.command(second) : top, name, chosen);
  }
}

/** `error: unknown option '--x'\n(Did you mean --y?)` as one of our diagnostics. */
function refusal(error: CommanderError, argv: readonly string[]): Error {
  const [first = "", suggestion] = error.message.replace("error: ", "").split("\n(Did you mean ");
  const words = [2, 1].map((length) => argv.slice(0, length).join(" "));
  const known = words.find((name) => Object.hasOwn(commands, name) || Object.hasOwn(families, name));
  const next = `See \`ingot ${known ? `${known} ` : ""}--help\`.`;
  const message = error.code === "commander.help" ? "a command is missing" : first;
  return badArguments(
    `${message.charAt(0).toUpperCase()}${message.slice(1)}${message.endsWith(".") ? "" : "."}`,
    suggestion ? `Did you mean ${suggestion.slice(0, -1)} ${next}` : next,
  );
}

/** Lets `ingot --project-dir x run` mean `ingot run --project-dir x`. */
function commandFirst(argv: readonly string[]): readonly string[] {
  const shared = Object.values(everyCommand).flatMap((flag) => flag.options.map(({ syntax }) => new Option(syntax)));
  let index = 0;
  for (;;) {
    const [name, inline] = (argv[index] ?? "").split("=", 2);
    const option = shared.find(({ short, long }) => name === short || name === long);
    if (!option) break;
    index += option.required && inline === undefined ? 2 : 1;
  }
  const end = index + (Object.hasOwn(families, argv[index] ?? "") ? 2 : 1);
  return index < argv.length ? [...argv.slice(index, end), ...argv.slice(0, index), ...argv.slice(end)] : argv;
}

/** Throws a usage error for anything that the table does not admit. */
export function parse(typed: readonly string[], columns = 100): Parsed {
  const argv = typed.length === 0 ? ["--help"] : commandFirst(typed);
  let text = "";
  let invocation: Invocation | undefined;
  const program = new Program("ingot")
    .description(`${manifest.description}.`)
    .version(manifest.version, "-V, --version", "print the version")
    .helpOption("-h, --help", "show this help")
    .helpCommand("help [command]", "Show the arguments and options of a command")
    .enablePositionalOptions()
    .exitOverride()
    .configureHelp({ subcommandTerm: (command) => [command.name(), ...command.aliases()].join(", ") })
    .configureOutput({
      writeOut: (chunk) => {
        text += chunk;
      },
      writeErr: () => {},
      getOutHelpWidth: () => columns,
    });
  addCommands(program, (chosen) => {
    invocation = chosen;
  });
  try {
    program.parse(argv, { from: "user" });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode !== 0) throw refusal(error, argv);
  }
  return invocation ?? { kind: "text", text };
}
