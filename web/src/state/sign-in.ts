// The secret stays out of cookies, which every other port of this host would be sent.
const key = "dsh.secret";
let offered = "";

/** Takes a sign-in address, or its secret alone. It is kept once the server has shown that it is the right one. */
export function offerSecret(text: string): void {
  offered = text.slice(text.indexOf("=") + 1).trim();
}

async function takeFromAddress(): Promise<void> {
  const [, kind, value = ""] = /^#(secret|ticket)=(.*)/.exec(location.hash) ?? [];
  if (!kind) return;
  history.replaceState(null, "", location.pathname);
  if (kind === "secret") return offerSecret(value);
  const reply = await fetch("sign-in", { method: "POST", headers: { Authorization: `Bearer ${value}` } });
  if (reply.ok) offerSecret(await reply.text());
}

async function sha256(text: string): Promise<string> {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  return [...new Uint8Array(digest)].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** The secret, if whoever now listens on this port proves to know it. Throws if nobody answers. */
export async function provenSecret(): Promise<string | undefined> {
  if (!isSecureContext) return undefined;
  await takeFromAddress();
  const nonce = crypto.randomUUID();
  const reply = await fetch(`proof?${nonce}`, { signal: AbortSignal.timeout(10_000) });
  if (!reply.ok) throw new Error(reply.statusText);
  const proof = await reply.text();
  for (const secret of [offered, localStorage.getItem(key)]) {
    if (!secret || proof !== (await sha256(`${nonce}:${secret}`))) continue;
    localStorage.setItem(key, secret);
    offered = "";
    return secret;
  }
  return undefined;
}

export function signOut(): void {
  localStorage.removeItem(key);
  location.reload();
}
