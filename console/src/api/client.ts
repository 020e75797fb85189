import createClient from "openapi-fetch";
import { setClock } from "./clock";
import { markLargeIntegers } from "./integers";
import type { components, paths } from "./schema";

export type Schema = components["schemas"];

export const CSRF_HEADER = "Sentinel-CSRF";
const READ_TIMEOUT = 30_000;

/** The server answered, and said no. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    detail: string,
  ) {
    super(detail);
  }
}

/** No answer came, so a change that was asked for may or may not have been made. */
export class Unreachable extends Error {
  constructor(reading: boolean) {
    super(
      reading
        ? "The server could not be reached. Check your connection."
        : "No answer came from the server, so this may not have gone through. Check once the connection is back.",
    );
  }
}

let csrfToken = "sign-in";

export function setCsrfToken(token: string | undefined): void {
  csrfToken = token ?? "sign-in";
}

async function send(request: Request): Promise<Response> {
  const reading = request.method === "GET";
  if (!reading) request.headers.set(CSRF_HEADER, csrfToken);
  const asked = Date.now();
  try {
    const response = await fetch(
      request,
      reading ? { cache: "no-store", signal: AbortSignal.timeout(READ_TIMEOUT) } : {},
    );
    setClock(response.headers.get("Date"), asked);
    // A browser gives a 204 an empty body, but refuses to make a 204 that has one.
    const hasContent = response.ok && response.status !== 204 && response.body;
    if (!hasContent || response.headers.get("Content-Type") !== "application/json") return response;
    return new Response(markLargeIntegers(await response.text()), response);
  } catch (error) {
    throw request.signal.aborted ? error : new Unreachable(reading);
  }
}

export const api = createClient<paths>({ baseUrl: globalThis.location?.origin, fetch: send });

/** The body of a reply, or a `Refusal` with its problem document's words. */
export async function reply<T>(
  request: Promise<{ data?: T; error?: Schema["Problem"]; response: Response }>,
): Promise<T> {
  const { data, error, response } = await request;
  if (response.ok) return data as T;
  // A proxy in between answers with no problem document.
  const detail = typeof error?.detail === "string" ? error.detail : `The server answered ${response.status}`;
  // A field is named as the form names it, without the parser's own words.
  throw new Refusal(response.status, detail.replace(/(?<=^|; )body\.(\w+): (?:Value error, )?/g, "$1: "));
}

export const byId = (id: string) => ({ params: { path: { id } } });
