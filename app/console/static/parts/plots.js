// Plots that the server drew. As images they can run nothing.

import { get, getBlob, versionPath } from "../api.js";
import { h, saveFile } from "../dom.js";
import { later } from "./feedback.js";

/** `load` gives the SVG as a Blob. */
export function plotFigure({ title, caption }, filename, load) {
  const picture = later("Drawing…", async () => {
    const blob = await load();
    const image = h("img", {
      src: URL.createObjectURL(blob),
      alt: title,
      onload: () => URL.revokeObjectURL(image.src),
    });
    const save = {
      type: "button",
      "aria-label": `Save ${title} as SVG`,
      onclick: () => saveFile(blob, `${filename}.svg`),
    };
    return [image, h("button.plain", save, "Save as SVG")];
  });
  return h("figure.card.plot", h("figcaption", h("h3", title), h("small", caption)), picture);
}

export function versionPlot(version, plot, query) {
  const filename = `${version.model}-${version.version}-${plot.name}`;
  return plotFigure(plot, filename, () =>
    getBlob(`${versionPath(version)}/plots/${plot.name}`, query),
  );
}

/** Every plot of the version that the key may see, with the version `against` overlaid. */
export function plotGallery(version, against) {
  return later("Finding the plots…", async () => {
    const plots = await get(`${versionPath(version)}/plots`, { against });
    return h(
      "div.plots",
      plots.items.map((plot) => versionPlot(version, plot, { against })),
    );
  });
}
