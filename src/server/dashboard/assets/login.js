// The sign-in page. It imports nothing, because no other script is served without a login.

const form = /** @type {HTMLFormElement} */ (document.querySelector("form"));
const username = /** @type {HTMLInputElement} */ (document.querySelector("#username"));
const password = /** @type {HTMLInputElement} */ (document.querySelector("#password"));
const problem = /** @type {HTMLElement} */ (document.querySelector("#problem"));

/** Where to go afterwards. Anyone can write `next` into a link, so it must stay on this site. */
function destination() {
  const next = new URLSearchParams(location.search).get("next") ?? "/";
  try {
    const url = new URL(next, location.origin);
    return next.startsWith("/") && url.origin === location.origin ? url.href : "/";
  } catch {
    return "/";
  }
}

/** @returns {Promise<string | null>} why it did not work */
async function signIn() {
  const response = await fetch("/api/login", {
    method: "POST",
    headers: { "Content-Type": "application/json", "X-Skiff": "1" },
    body: JSON.stringify({ username: username.value.trim(), password: password.value }),
  }).catch(() => null);
  if (!response) return "Skiff cannot be reached. Check the connection and try again.";
  if (response.ok) return null;
  if (response.status === 401)
    return username.value.trim() ? "That user or password is wrong." : "That password is wrong.";
  const body = await response.json().catch(() => null);
  return body?.error ?? `Skiff answered with status ${response.status}.`;
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  problem.textContent = "";
  const refusal = await signIn();
  if (refusal === null) return location.replace(destination());
  form.ariaBusy = null;
  problem.textContent = refusal;
  password.value = "";
  password.focus();
});

document.querySelector("#sign-on button")?.addEventListener("click", () => {
  location.assign(`/auth/login?${new URLSearchParams({ return_url: new URL(destination(), location.origin).href })}`);
});

password.focus();

// The cookie is SameSite=Strict, so a link from another site leads here even with a session. This request carries it.
const session = await fetch("/api/session").catch(() => null);
// An anonymous visitor has nothing to sign out of, and stays to sign in.
if (session?.ok && (await session.json()).canLogOut) location.replace(destination());
