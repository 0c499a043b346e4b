import { isRefusal } from "./problem";

/** Not `crypto.randomUUID`, which is missing on plain HTTP. */
function randomKey(): string {
  return Array.from(crypto.getRandomValues(new Uint32Array(4)), (word) => word.toString(16).padStart(8, "0")).join("");
}

/**
 * Gives a creating call an Idempotency-Key. If its outcome stays unknown and the person submits the
 * same thing again, the key is the same, so nothing is made twice.
 */
export function idempotent<Body, Made>(
  create: (options: { body: Body; headers: Record<string, string> }) => Promise<Made>,
): (body: Body) => Promise<Made> {
  let unanswered: { json: string; key: string } | undefined;

  return async (body) => {
    const json = JSON.stringify(body);
    if (unanswered?.json !== json) unanswered = { json, key: randomKey() };
    try {
      const made = await create({ body, headers: { "Idempotency-Key": unanswered.key } });
      unanswered = undefined;
      return made;
    } catch (error) {
      if (isRefusal(error)) unanswered = undefined;
      throw error;
    }
  };
}
