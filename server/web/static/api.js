// Calls to the server, and the pauses between them.

const TRUSTED_MS = 5000;
let token = "";
let lastAnswered = 0;

/** The server said no, and why. Any other error means that it could not be reached. */
export class Refused extends Error {}

export function useToken(given) {
  token = given;
  lastAnswered = Date.now();
}

export async function call(method, path, query = {}, signal = undefined) {
  try {
    if (Date.now() - lastAnswered > TRUSTED_MS) await checkItIsOurs(signal);
    const headers = { Authorization: `Bearer ${token}` };
    const given = Object.entries(query).filter(([, value]) => value);
    const response = await fetch(`/api/${path}?${new URLSearchParams(given)}`, { method, headers, signal });
    if (response.status === 401) location.reload(); // it came back with another token: ask for that
    const reply = await response.json();
    lastAnswered = Date.now();
    if (!response.ok) throw new Refused(reply.error);
    return reply;
  } catch (error) {
    if (!(error instanceof Refused || signal?.aborted)) lastAnswered = 0;
    throw error;
  }
}

/** After a silence a dev server may have the port. It must not be sent the token, nor find it after a reload. */
async function checkItIsOurs(signal) {
  const response = await fetch("/", { method: "HEAD", signal }).catch(() => null);
  signal?.throwIfAborted();
  if (response?.headers.get("WWW-Authenticate")?.includes("jobkeep")) return sessionStorage.setItem("token", token);
  sessionStorage.removeItem("token");
  throw new Error("jobkeep is not there");
}

/** The rest between two polls. It lasts for as long as the tab is hidden, and `wake` cuts it short. */
export class Pause {
  #woken = false;
  #end = () => {};

  wake() {
    this.#woken = true;
    this.#end();
  }

  async for(milliseconds) {
    if (!this.#woken) {
      await new Promise((resolve) => {
        this.#end = resolve;
        if (milliseconds < Infinity) setTimeout(resolve, milliseconds);
      });
    }
    this.#woken = false;
    while (document.hidden) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    }
  }
}
