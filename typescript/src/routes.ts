/** What each route takes and gives, read from the generated types. */
import type { paths } from "./schema.js";

export type Method = "get" | "post" | "put" | "patch" | "delete";

/** The routes under `/api/v1` that have this method. */
export type Route<M extends Method> = {
  [P in keyof paths]: P extends `/api/v1${infer R}`
    ? paths[P] extends Record<M, object> ? R : never
    : never;
}[keyof paths];

type At<T, K> = K extends keyof T ? NonNullable<T[K]> : never;
type Operation<M, R extends string> = At<At<paths, `/api/v1${R}`>, M>;
type Content<T> = T extends { content: infer C }
  ? C extends { "*/*": unknown } ? Blob : At<C, "application/json">
  : undefined;
/** Required if any of its fields is. */
type Part<Name extends string, T> = [T] extends [never]
  ? { [K in Name]?: never }
  : {} extends T ? { [K in Name]?: T } : { [K in Name]: T };

export type Body<M, R extends string> = At<At<At<Operation<M, R>, "requestBody">, "content">, "application/json">;
export type Query<M, R extends string> = At<At<Operation<M, R>, "parameters">, "query">;
export type Answer<M, R extends string> = Content<At<At<Operation<M, R>, "responses">, 200 | 201 | 202 | 204>>;
export type Item<R extends string> = Answer<"get", R> extends { results: (infer T)[] } ? T : never;

export interface CallOptions {
  /** Your own, to cover a restart of your program. */
  idempotencyKey?: string;
  signal?: AbortSignal;
}

export type Call<M, R extends string> = CallOptions &
  Part<"path", At<At<Operation<M, R>, "parameters">, "path">> &
  Part<"query", Query<M, R>> &
  (Part<"body", Body<M, R>> | { body: FormData });
