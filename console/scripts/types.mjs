// Writes the API's types from the server's OpenAPI document. With --check, fails if they are out of date.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import openapiTS, { astToString } from "openapi-typescript";

const TYPES = "src/api/schema.d.ts";
const PRINT = "import json; from sentinel_gate.api.app import api; print(json.dumps(api().openapi()))";

const python = process.env.PYTHON ?? "../.venv/bin/python";
const document = JSON.parse(execFileSync(python, ["-c", PRINT], { encoding: "utf8", maxBuffer: 2 ** 26 }));
const types = "// Made by `npm run types`. Do not edit.\n" + astToString(await openapiTS(document));

if (!process.argv.includes("--check")) {
  writeFileSync(TYPES, types);
} else if (readFileSync(TYPES, "utf8").replaceAll("\r\n", "\n") !== types) {
  console.error(`The API has changed since ${TYPES} was made. Run \`npm run types\` in console/, and commit it.`);
  process.exit(1);
}
