// Types are made at each build, from the server's own OpenAPI document, so they cannot be stale.
import { writeFile } from "node:fs/promises";
import openapiTS, { astToString } from "openapi-typescript";

const server = process.env.SOULKEEP_URL?.replace(/\/+$/, "");
if (!server) throw new Error("Set SOULKEEP_URL to the address of a running server.");
const answer = await fetch(`${server}/api/schema?format=json`);
if (!answer.ok) throw new Error(`${server}/api/schema answered ${answer.status}.`);
const types = await openapiTS(await answer.text(), { defaultNonNullable: false });
await writeFile(new URL("src/schema.ts", import.meta.url), astToString(types));
