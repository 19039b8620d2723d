import type { Answer, Body, Call, CallOptions, Item, Method, Query, Route } from "./routes.js";
import { type AnyCall, type Options, send } from "./transport.js";

export * from "./errors.js";
export type { components, paths } from "./schema.js";
export type { Answer, Body, CallOptions, Options, Query, Route };

type Fields<Verb extends string, Given extends string = never> = Omit<Body<"post", `/souls/{soul}/${Verb}`>, Given>;
type Optional<T> = {} extends T ? [call?: T] : [call: T];

export class Soulkeep {
  readonly #options: Options;

  constructor(options: Options) {
    if (!/^https?:\/\//i.test(options.url)) throw new TypeError("Give the server's http(s) address as `url`.");
    if (!/^[!-~]+$/.test(options.key ?? "")) throw new TypeError("Give an API key as `key`.");
    this.#options = options;
  }

  /** By its name, id or DID. This sends nothing. */
  soul(reference: string): Soul {
    return new Soul(this, reference);
  }

  /** Any route under `/api/v1`. */
  request<M extends Method, R extends Route<M> & string>(method: M, route: R, ...[call]: Optional<Call<M, R>>) {
    return send(this.#options, method, route, (call ?? {}) as AnyCall) as Promise<Answer<M, R>>;
  }

  /** Every item of a list, a page at a time. */
  async *list<R extends Route<"get"> & string>(route: R, ...[call]: Optional<Call<"get", R>>): AsyncGenerator<Item<R>> {
    let asked = (call ?? {}) as AnyCall;
    for (;;) {
      const page = (await send(this.#options, "get", route, asked)) as { results: Item<R>[]; next?: string };
      yield* page.results;
      if (!page.next) return;
      // Only its query is taken, so that the key goes to no other address.
      const next = new URL(page.next, this.#options.url);
      asked = { ...asked, query: Object.fromEntries(next.searchParams) };
    }
  }
}

export class Soul {
  readonly #keep: Soulkeep;
  readonly #path: { soul: string };

  constructor(keep: Soulkeep, reference: string) {
    this.#keep = keep;
    this.#path = { soul: reference };
  }

  remember(content: string, fields?: Fields<"memories", "content">, options?: CallOptions) {
    return this.#keep.request("post", "/souls/{soul}/memories", this.#with({ ...fields, content }, options));
  }

  async recall(query: string, fields?: Fields<"recall", "query">, options?: CallOptions) {
    return (await this.#keep.request("post", "/souls/{soul}/recall", this.#with({ ...fields, query }, options))).memories;
  }

  observe(exchange: Fields<"observe">, options?: CallOptions) {
    return this.#keep.request("post", "/souls/{soul}/observe", this.#with(exchange, options));
  }

  context(messages: Fields<"context">["messages"], fields?: Fields<"context", "messages">, options?: CallOptions) {
    return this.#keep.request("post", "/souls/{soul}/context", this.#with({ ...fields, messages }, options));
  }

  /** A preview, unless `apply` is true. */
  forget(fields: Fields<"forget">, options?: CallOptions) {
    return this.#keep.request("post", "/souls/{soul}/forget", this.#with(fields, options));
  }

  /** All of them, newest first. */
  memories(query?: Query<"get", "/souls/{soul}/memories">, options?: CallOptions) {
    return this.#keep.list("/souls/{soul}/memories", { ...options, path: this.#path, query });
  }

  #with<T>(body: T, options?: CallOptions) {
    return { ...options, path: this.#path, body };
  }
}
