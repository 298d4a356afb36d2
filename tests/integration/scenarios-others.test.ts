import { scenarios } from "../support/scenarios.js";

scenarios("local", /^[^a-h]/);
