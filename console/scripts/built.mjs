// Moves the export into the Python package, with a hash of its sources. With --check, fails if they have changed since.
// Builds are not byte-stable, so the sources are compared, not the output.
import { createHash } from "node:crypto";
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";

const STATIC = "../src/sentinel_gate/server/static";
const STAMP = join(STATIC, "sources.sha256");
// Tests and types leave nothing in the build.
const NOT_BUILT = /\.test\.tsx?$|\.d\.ts$|^src\/testing\/|\/\./;

function filesUnder(folder) {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
}

function hashOfSources() {
  const sources = filesUnder("src").filter((path) => !NOT_BUILT.test(path));
  const hash = createHash("sha256");
  for (const path of ["next.config.ts", "package-lock.json", "tsconfig.json", ...sources.sort()]) {
    hash.update(JSON.stringify([path, readFileSync(path, "utf8").replaceAll("\r\n", "\n")]));
  }
  return hash.digest("hex") + "\n";
}

// The libraries and fonts in the build are passed on under licences that must go with them.
function licences() {
  const { packages } = JSON.parse(readFileSync("package-lock.json", "utf8"));
  return Object.entries(packages)
    .filter(([folder, { dev, optional, devOptional }]) => folder && !dev && !optional && !devOptional)
    .map(([folder, { version, license }]) => {
      const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
      const text = file ? readFileSync(join(folder, file), "utf8").trim() : "";
      return `${folder.split("node_modules/").at(-1)} ${version} (${license})\n\n${text}\n`;
    })
    .join(`\n${"-".repeat(80)}\n\n`);
}

function fail(message) {
  console.error(message);
  process.exit(1);
}

if (process.argv.includes("--check")) {
  if (!existsSync(STAMP) || readFileSync(STAMP, "utf8") !== hashOfSources()) {
    fail("The built console is older than its sources. Run `npm run build` in console/, and commit what it writes.");
  }
} else {
  const leak = filesUnder("out").find((path) => readFileSync(path).includes(resolve(".") + "/"));
  if (leak) fail(`${leak} holds this checkout's path, so it was not copied. Find what puts it there.`);
  rmSync(STATIC, { recursive: true, force: true });
  cpSync("out", STATIC, { recursive: true });
  writeFileSync(join(STATIC, "licences.txt"), licences());
  writeFileSync(STAMP, hashOfSources());
}
