// Follows the example in the docs, which gives `keep` and `soul`.
import { ApiError } from "soulkeep-client";

const ben = { user_id: "ben" };
let losses = 2;
const lossy: typeof fetch = async (...request) => {
  const answer = await fetch(...request);
  if (losses-- > 0) throw new TypeError("The answer was lost.");
  return answer;
};
await new Soulkeep({ url, key, fetch: lossy, firstPause: 0 }).soul("Aria").remember("One", { ...ben, layer: "episodic" });
for (const text of ["Two", "Three", "Four"]) await soul.remember(text, ben);
await soul.forget({ ...ben, query: "Two", apply: true });
const paged: string[] = [];
for await (const memory of soul.memories({ ...ben, limit: 2 })) paged.push(memory.content);

// @ts-expect-error: a number is wanted.
const refusal = await soul.remember("x", { ...ben, importance: "high" }).catch((error) => error);
// @ts-expect-error: there is no such route.
const missing = await keep.request("get", "/nowhere").catch((error) => error.status);
const fields = refusal instanceof ApiError && Object.keys(refusal.fields);
const org: string = (await keep.request("get", "/me")).org;
console.log(JSON.stringify({ paged, fields, missing, org }));
