/** A git repository on this machine, for packages. */
import { execFileSync } from "node:child_process";
import { tempProject, writeFiles } from "./cli.js";

export function gitRepository() {
  const dir = tempProject();
  const git = (...args: string[]): string =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.invalid", ...args], { cwd: dir })
      .toString()
      .trim();
  git("init", "--quiet", "--initial-branch", "main");
  return {
    url: `file://${dir}`,
    /** Gives the commit. */
    commit(files: Record<string, string>, tag?: string): string {
      writeFiles(dir, files);
      git("add", "--all");
      git("commit", "--quiet", "--message", "Change");
      if (tag) git("tag", tag);
      return git("rev-parse", "HEAD");
    },
  };
}
