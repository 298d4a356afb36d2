import { scenarios } from "../support/scenarios.js";

scenarios("native");
