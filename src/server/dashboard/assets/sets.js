// ApplicationSets: their rows in the list, and the page of one.

/** @import { Page } from "./main.js" */
/** @import { Fleet } from "./stream.js" */
/** @import { Session, SetSummary } from "./types.js" */
import { adviceButton } from "./advice.js";
import { setApi } from "./api.js";
import { closeDialogs, openDialog } from "./dialog.js";
import { h, patch } from "./dom.js";
import { Feed } from "./feed.js";
import { count } from "./format.js";
import { worstFirst } from "./list-filter.js";
import { listRows } from "./list-rows.js";
import { deletionList } from "./plan.js";
import { relativeOf } from "./relatives.js";
import { setPath } from "./router.js";
import { badge, mark, tone } from "./status.js";
import { toast } from "./toast.js";
import { whyView } from "./why.js";
import { button, empty, loading, objectLink, objectName, tag } from "./widgets.js";

/** @param {SetSummary[]} sets */
export function setList(sets) {
  if (sets.length === 0) return null;
  const items = sets.toSorted(worstFirst).map((set) => {
    const note = set.note && h("span", { class: "note", title: set.note }, set.note);
    const title = h("span", "title", h("strong", {}, set.name), tag("set"));
    const row = h(
      "a",
      { class: `row ${tone(set.attention)}`, href: setPath(set.name) },
      h("span", "what", mark(set.attention), title, note),
      h("span", "when", count(set.apps.length, "app")),
    );
    return h("li", { "data-key": set.name, "data-set": set.name }, row);
  });
  return h("ul", { class: "card list sets", "aria-label": "ApplicationSets" }, items);
}

/** @param {string} name @param {Session} session @returns {Page} */
export function setPage(name, { namespace, readOnly }) {
  const api = setApi(name);
  const [top, rows] = [h("div", "page"), listRows(namespace)];
  const why = new Feed(api.why, draw);
  /** @type {Fleet} */
  let fleet;
  /** @type {SetSummary | undefined} */
  let set;

  function draw() {
    const apps = [...fleet.apps.values()].filter((app) => set && app.set === name);
    rows.show(apps.sort(worstFirst), fleet);
    if (!set) {
      const gone = empty(`There is no set ${name}`, h("a", { href: "/" }, "See all apps"));
      return patch(top, fleet.live && fleet.sets ? gone : loading("Waiting for data…"));
    }
    const { awaitingApproval } = set;
    const approval = () =>
      !readOnly && awaitingApproval.length > 0 && button("Approve…", () => approve(awaitingApproval), "primary");
    const conditions = set.conditions.filter(({ status }) => status !== "False");
    const reasons = whyView(set, why, conditions, {
      link(object) {
        const relative = relativeOf(fleet, object);
        return relative ? objectLink(object, relative.path) : h("span", "object", objectName(object));
      },
      act: (advice) =>
        advice.verb === "approve" && advice.app === `appset/${name}` ? approval() : adviceButton(advice, readOnly),
    });
    const crumbs = h(
      "nav",
      { class: "crumbs", "aria-label": "Breadcrumb" },
      h("a", { href: "/" }, "Applications"),
      "/ Set",
    );
    const heading = h(
      "div",
      "heading",
      h("h1", {}, name),
      h("div", "states", badge(set.attention)),
      h("div", "actions", approval()),
    );
    patch(top, h("header", "app-header", crumbs, heading), reasons, h("h2", {}, count(apps.length, "app")));
  }

  /** @param {SetSummary["awaitingApproval"]} shown fixed while the dialog is open; the server refuses if more awaits */
  function approve(shown) {
    const objects = count(shown.length, "object");
    openDialog(`Approve deletions in the set ${name}`, () => ({
      body: [
        deletionList(`${objects} will be deleted`, shown),
        h("p", "dim", "This cannot be undone, and data that they hold may go with them."),
      ],
      label: `Delete ${objects}`,
      danger: true,
      confirm: () => api.approve(shown).then(() => toast("Approved")),
    }));
  }

  /** @param {Fleet} current */
  function show(current) {
    const before = set;
    fleet = current;
    set = fleet.sets?.find((it) => it.name === name);
    document.title = `${name} · Skiff`;
    if (set && JSON.stringify(set) !== JSON.stringify(before)) why.reload();
    draw();
  }

  // The answer also speaks of the set's apps, which change without it.
  const tick = () => void (set && why.reload());
  return { element: h("div", "page", top, rows.element), show, tick, close: closeDialogs };
}
