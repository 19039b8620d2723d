export class SoulkeepError extends Error {
  override name = this.constructor.name;
}

/** No answer came. A write may have been carried out all the same. */
export class Unreachable extends SoulkeepError {}

/** Something answered with success, but not as Soulkeep does. */
export class UnexpectedAnswer extends SoulkeepError {}

export class ApiError extends SoulkeepError {
  readonly status: number;
  /** What is wrong with each field at fault. */
  readonly fields: Record<string, string>;
  /** In seconds. */
  readonly retryAfter: number | undefined;

  constructor(response: Response, text: string) {
    const problem = problemIn(text);
    super(problem?.detail ?? `The server answered ${response.status}.`);
    this.status = response.status;
    const errors = Array.isArray(problem?.errors) ? problem.errors : [];
    this.fields = Object.fromEntries(errors.map((error) => [error.field, error.message]));
    this.retryAfter = Number(response.headers.get("Retry-After")) || undefined;
  }
}

function problemIn(text: string): { detail?: string; errors?: { field: string; message: string }[] } | null {
  try {
    return JSON.parse(text);
  } catch {
    return null; // A proxy's own page.
  }
}
