import { histories } from "../../support/histories/suite.js";

histories(1);
