// Values as people like to read them.

/** @import { ObjectRef } from "./types.js" */
import { h } from "./dom.js";

/** @type {[string, number][]} */
const UNITS = [
  ["d", 86400],
  ["h", 3600],
  ["min", 60],
];

/** @param {number} number @param {string} noun */
export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

/** Shortens a commit's or an image's hash, and leaves a version or a branch whole. @param {string} revision */
export const shortRevision = (revision) => revision.replace(/^((?:sha256:)?[0-9a-f]{7})[0-9a-f]{33,}$/, "$1");

/** @param {string[]} revisions */
export const shortRevisions = (revisions) => revisions.map(shortRevision).join(", ");

/** The end of a sentence such as "Started just now". @param {string} by a user, "automated" or nothing */
export const byWhom = (by) => by && (by === "automated" ? " automatically" : ` by ${by}`);

/** @param {string} url */
export const shortRepo = (url) => url.replace(/^\w+:\/\/|\.git$/g, "");

/** @param {string} destination a cluster's name or server */
export const clusterName = (destination) =>
  destination === "https://kubernetes.default.svc" ? "in-cluster" : destination.replace(/^https:\/\//, "");

/** @param {ObjectRef} object */
export const objectKey = ({ group, kind, namespace, name }) => `${group}/${kind}/${namespace}/${name}`;

/** @param {string} phase @param {number | null} wave */
export const stageName = (phase, wave) => (wave === null ? phase : `${phase} · wave ${wave}`);

/** @param {number} milliseconds */
export function duration(milliseconds) {
  const seconds = Math.round(Math.abs(milliseconds) / 1000);
  const [unit, size] = UNITS.find(([, size]) => seconds >= size) ?? ["s", 1];
  return `${Math.floor(seconds / size)} ${unit}`;
}

/** @param {string} time */
function relative(time) {
  const age = Date.now() - Date.parse(time);
  if (age < -5000) return `in ${duration(age)}`;
  return age < 60000 ? "just now" : `${duration(age)} ago`;
}

const exact = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });

/** A time such as "5 min ago", which `updateTimes` keeps true. @param {string | null} time */
export function ago(time) {
  if (!time || Number.isNaN(Date.parse(time))) return null;
  return h("time", { datetime: time, title: exact.format(new Date(time)) }, relative(time));
}

export function updateTimes() {
  for (const element of document.querySelectorAll("time")) {
    const text = relative(element.dateTime);
    if (element.textContent !== text) element.textContent = text;
  }
}
