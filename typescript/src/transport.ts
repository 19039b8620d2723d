/** Sending a request, and trying again. */
import { ApiError, UnexpectedAnswer, Unreachable } from "./errors.js";
import type { CallOptions } from "./routes.js";

export interface Options {
  url: string;
  key: string;
  /** For each attempt, in seconds: 30. */
  timeout?: number;
  /** Counting the first: 4. */
  attempts?: number;
  /** In seconds, and then doubled: 0.5. */
  firstPause?: number;
  fetch?: typeof fetch;
}

export type AnyCall = CallOptions & { path?: Record<string, unknown>; query?: object; body?: unknown };

const PASSING = [429, 500, 502, 503, 504];
const LONGEST_PAUSE = 60;

export async function send(options: Options, method: string, route: string, call: AnyCall): Promise<unknown> {
  const { attempts = 4, firstPause = 0.5, timeout = 30, fetch: fetcher = fetch } = options;
  const url = addressOf(options.url, route, call);
  const headers = new Headers({ Authorization: `Bearer ${options.key}` });
  if (method !== "get") headers.set("Idempotency-Key", call.idempotencyKey ?? crypto.randomUUID());
  const body = call.body instanceof FormData ? call.body : JSON.stringify(call.body);
  if (typeof body === "string") headers.set("Content-Type", "application/json");

  for (let attempt = 1; ; attempt++) {
    const signal = AbortSignal.any([AbortSignal.timeout(timeout * 1000), ...(call.signal ? [call.signal] : [])]);
    try {
      const request = { method: method.toUpperCase(), headers, body, signal, redirect: "manual" } as const;
      return await read(await fetcher(url, request));
    } catch (cause) {
      call.signal?.throwIfAborted();
      if (cause instanceof UnexpectedAnswer) throw cause;
      const refusal = cause instanceof ApiError ? cause : undefined;
      const asked = refusal?.retryAfter ?? 0;
      if (attempt >= attempts || asked > LONGEST_PAUSE || (refusal && !PASSING.includes(refusal.status))) {
        throw refusal ?? new Unreachable(`No answer from ${url.host}.`, { cause });
      }
      // At random, so that clients that failed together do not return together.
      const own = Math.min(firstPause * 2 ** (attempt - 1), LONGEST_PAUSE) * (0.5 + Math.random() / 2);
      await pause(Math.max(asked, own), call.signal);
    }
  }
}

function addressOf(server: string, route: string, { path = {}, query = {} }: AnyCall): URL {
  const filled = route.replace(/\{(\w+)\}/g, (_, name: string) => {
    const value = String(path[name] ?? "");
    if (/^\.{0,2}$/.test(value)) throw new TypeError(`Give a name or an id as \`${name}\`.`);
    return encodeURIComponent(value);
  });
  const url = new URL(`${server.replace(/(\/api\/v1)?\/*$/, "")}/api/v1${filled}`);
  for (const [name, value] of Object.entries(query)) {
    for (const each of [value].flat()) if (each != null) url.searchParams.append(name, String(each));
  }
  return url;
}

async function read(response: Response): Promise<unknown> {
  if (!response.ok) throw new ApiError(response, await response.text());
  if (response.status === 204) return undefined;
  if (response.headers.has("Content-Disposition")) return response.blob();
  const text = await response.text();
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new UnexpectedAnswer("That did not answer as Soulkeep does; check the URL.", { cause });
  }
}

function pause(seconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, seconds * 1000);
    signal?.addEventListener("abort", end);
  });
}
