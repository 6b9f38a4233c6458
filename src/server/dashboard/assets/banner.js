// The warning above every page when what it shows may not be true.

/** @import { Content } from "./dom.js" */
/** @import { Trust } from "./stream.js" */
import { byId, h, patch } from "./dom.js";
import { ago } from "./format.js";
import { button } from "./widgets.js";

const OLD = "What you see may be old.";

/** @type {Record<Exclude<Trust["state"], "live">, [tone: string, title: string, hint: string]>} */
const WARNINGS = {
  connecting: ["busy", "No data yet.", "Waiting for Skiff…"],
  starting: ["busy", "Skiff has not read the cluster yet.", ""],
  unreachable: ["bad", "The cluster does not answer.", OLD],
  stalled: ["bad", "The controller has stalled.", OLD],
  lost: ["warn", "Connection lost.", `${OLD} Reconnecting…`],
  silent: ["warn", "Skiff has stopped answering.", `${OLD} Reconnecting…`],
  signedOut: ["warn", "Your session has expired.", OLD],
};

/** @param {Trust} trust */
export function showBanner(trust) {
  // The style sheets take the colour out of states that may be old.
  document.body.classList.toggle("stale", trust.state !== "live");
  patch(byId("connection"), warning(trust));
}

/** @param {Trust} trust @returns {Content} */
function warning({ state, since, message }) {
  if (state === "live") return null;
  const [tone, title, hint] = WARNINGS[state];
  const began = ago(since ?? null);
  return h(
    "p",
    { class: tone, "data-key": state },
    h("strong", {}, title),
    ` ${hint} `,
    began && ["It began ", began, ". "],
    // The proxy answers a whole page's request with its own sign-in page.
    state === "signedOut" && button("Sign in again", () => location.reload()),
    message && h("small", {}, message),
  );
}
