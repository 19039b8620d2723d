// Types are made at each build, from the OpenAPI document, so they cannot be stale.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import openapiTS, { astToString } from "openapi-typescript";

async function fromServer(server) {
  const answer = await fetch(`${server}/api/schema?format=json`);
  if (!answer.ok) throw new Error(`${server}/api/schema answered ${answer.status}.`);
  return answer.text();
}

function fromCommand() {
  const own = fileURLToPath(new URL("../.venv/bin/soulkeep", import.meta.url));
  const options = { encoding: "utf8", maxBuffer: Infinity, stdio: ["ignore", "pipe", "inherit"] };
  try {
    return execFileSync(existsSync(own) ? own : "soulkeep", ["spectacular", "--format", "openapi-json"], options);
  } catch (cause) {
    throw new Error("Install the server in this checkout, or set SOULKEEP_URL to a running one.", { cause });
  }
}

const server = process.env.SOULKEEP_URL?.replace(/\/+$/, "");
const types = await openapiTS(server ? await fromServer(server) : fromCommand(), { defaultNonNullable: false });
await writeFile(new URL("src/schema.ts", import.meta.url), astToString(types));
