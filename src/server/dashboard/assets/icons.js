// Small line drawings on a 16 by 16 grid. Each state has a shape of its own, so that none depends on colour.

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5z";

const PATHS = {
  check: `${RING}M5.4 8.2l1.8 1.8 3.4-3.8`,
  alert: "M8 2 1.5 13.5h13zM8 6.5v3M8 11.5v.01",
  pause: `${RING}M6.5 6v4M9.5 6v4`,
  spin: "M14.25 8A6.25 6.25 0 1 1 8 1.75",
  differs: `${RING}M8 11V5.2M5.6 7.5 8 5.1l2.4 2.4`,
  unknown: `${RING}M6.3 6.4a1.75 1.75 0 1 1 1.7 2.2M8 11v.01`,
  minus: `${RING}M5.5 8h5`,
  ring: RING,
  box: "M8 1.75 2.5 4.75v6.5l5.5 3 5.5-3v-6.5zM2.5 4.75 8 7.75l5.5-3M8 7.75v6.5",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.5 10.5l3.5 3.5",
  copy: "M5.5 5.5h8v8h-8zM10.5 3.5v-1h-8v8h1",
  close: "M4 4l8 8M12 4l-8 8",
  outside: "M9.5 2.5h4v4M13.5 2.5l-6 6M11.5 9.5v4h-9v-9h4",
};

/** @typedef {keyof typeof PATHS} IconName */

const SVG = "http://www.w3.org/2000/svg";

/** @param {IconName} name */
export function icon(name) {
  const [svg, path] = [document.createElementNS(SVG, "svg"), document.createElementNS(SVG, "path")];
  svg.setAttribute("class", `icon icon-${name}`);
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", PATHS[name]);
  svg.append(path);
  return svg;
}
