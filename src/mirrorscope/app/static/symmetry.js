// A gallery by score. Axes and maps are worked out for one image at a time, when asked for.
import { ask, button, counted, dialog, download, fill, h, pager, picture } from "./parts.js";

const PAGE = 60;
const VIEWS = {
  photo: ["Image", "From 0 to 1, where 1 means that the image equals its left-right reflection."],
  axes: ["Axes", "Mirror axes at any position and angle. Number 1 is the one that people are likeliest to see."],
  map: ["Map", "Orange marks where the left and the right differ."],
};

export function symmetryScreen({ run, view, eyebrow }) {
  const images = view.pictures;
  const [orders, gallery, pages] = [h("div.row.tabs"), h("div.tiles"), h("div")];
  const score = (index) => images[index].symmetry.toFixed(2);
  let reversed = false;

  function open(index) {
    const [tabs, frame, caption] = [h("div.segments"), h("div.frame", { "aria-live": "polite" }), h("p.small")];
    const drawings = {};
    let current;
    async function show(kind) {
      current = kind;
      fill(tabs, Object.entries(VIEWS).map(([name, [label]]) => button(label, () => show(name), { "aria-pressed": name === kind, "data-key": name })));
      caption.textContent = `Symmetry ${score(index)}. ${VIEWS[kind][1]}`;
      if (kind === "photo") return fill(frame, picture(run, index, "large", images[index].file));
      fill(frame, h("span.gone", "Working it out…"));
      drawings[kind] ??= ask(`runs/${run.id}/pictures/${index}/${kind}`).catch((error) => ({ reason: error.message }));
      const { picture: src, reason } = await drawings[kind];
      if (current === kind) fill(frame, src ? h("img", { src, alt: `${VIEWS[kind][0]} of ${images[index].file}` }) : h("span.gone", reason));
    }
    dialog(images[index].file, frame, tabs, caption).classList.add("large");
    show("photo");
  }

  function draw(page) {
    const order = (label, value) => button(label, () => {
      reversed = value;
      draw(0);
    }, { "aria-pressed": reversed === value, "data-key": label });
    const indices = reversed ? [...images.keys()].reverse() : [...images.keys()];
    fill(orders, order("Most symmetric first", false), order("Least symmetric first", true), h("span.grow"), download(run, "Download the table"));
    fill(gallery, indices.slice(page * PAGE, (page + 1) * PAGE).map((index) => button([
      h("span.frame", picture(run, index, "small", "")),
      h("span.label", h("span.name", images[index].file), h("b", score(index))),
    ], () => open(index), { title: images[index].file })));
    fill(pages, pager(page, Math.ceil(images.length / PAGE), (to) => {
      draw(to);
      orders.scrollIntoView();
    }));
  }

  if (!images.length) return h("header.off", eyebrow(), h("h1", "No image could be scored."));
  const middle = (images.length - 1) / 2;
  const median = (images[Math.floor(middle)].symmetry + images[Math.ceil(middle)].symmetry) / 2;
  draw(0);
  return [
    h("header.slim.policy", eyebrow(), h("h1", `The median symmetry of ${counted(images.length, "image")} is ${median.toFixed(2)}.`),
      h("p", "An image that equals its reflection scores 1. Open one to see its axes, and where its symmetry breaks.")),
    orders, gallery, pages,
  ];
}
