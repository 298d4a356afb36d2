import type { SourceFile } from "../core/diagnostic.js";
import type { Workspace } from "../engine/workspace.js";
import type { EditorMemory } from "./memory.js";
import type { Reading } from "./reading.js";
import type { Subject } from "./subjects.js";

/** The project at one moment, for the length of one piece of work. */
export interface View {
  readonly ws: Workspace;
  readonly reading: Reading;
  readonly memory: EditorMemory;
  readonly subjects: readonly Subject[];
}

/** The cursor, in the text that the editor has. That is not the reading's, if the file could not be read. */
export interface Place {
  readonly file: SourceFile;
  readonly offset: number;
}
