import type { Problem } from "./types";

/** A refusal by the server, or by a proxy in front of it. Its message is fit to show. */
export class ApiError extends Error {
  readonly status: number;
  readonly problem: Problem | undefined;

  constructor(status: number, body: unknown) {
    const problem = isProblem(body) ? body : undefined;
    super(problem?.detail ?? `The server answered with status ${status}. Try again in a moment.`);
    this.status = status;
    this.problem = problem;
  }
}

function isProblem(body: unknown): body is Problem {
  return typeof body === "object" && body !== null && "detail" in body && typeof body.detail === "string";
}

/** True if the server has refused for good, so that asking again would change nothing. */
export const isRefusal = (error: unknown) => error instanceof ApiError && error.status < 500;

/** True while the user's pod is on its way, so that asking again will work in the end. */
export const isRunnerPending = (error: unknown): error is ApiError =>
  error instanceof ApiError && error.problem?.code === "runner_pending";

/** The body of a successful call. Anything else is thrown, as an error with a message for a person. */
export async function unwrap<T>(call: Promise<{ data?: T; error?: unknown; response: Response }>): Promise<T> {
  const { data, error, response } = await call.catch((cause: unknown) => {
    throw new Error("The server can’t be reached. Check your connection and try again.", { cause });
  });
  if (!response.ok) throw new ApiError(response.status, error);
  return data as T;
}
