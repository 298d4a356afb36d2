import { test } from "vitest";
import { expectUpgrade, unpackStored } from "../support/stored.js";

test("a lake that 0.1.0 built opens with nothing recomputed and no row lost", () =>
  expectUpgrade(unpackStored(), "lake"));
