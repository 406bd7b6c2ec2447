// A document's own file, and its pages as they are printed.

import { button } from "./actions.js";
import { download, request, withQuery } from "./api.js";
import { box, element, fill, paragraph } from "./dom.js";
import { explained, fileName } from "./words.js";

/** @param {string} source */
export const addressOf = (source) => `#document/${encodeURIComponent(source)}`;

/** A link could send no key. @param {string} source */
export function downloadButton(source) {
  return button("Download the file", async () => {
    const href = URL.createObjectURL(await download(withQuery("/api/documents/file", { source })));
    element("a", { href, download: fileName(source) }).click();
    URL.revokeObjectURL(href);
  });
}

/** @param {number[]} shares The left, top, width and height. */
function markAt(shares) {
  const mark = box("page-mark");
  ["left", "top", "width", "height"].forEach((side, index) =>
    mark.style.setProperty(side, `${100 * (shares[index] ?? 0)}%`));
  return mark;
}

/** @param {string} dataUrl @param {string} alt */
async function imageOf(dataUrl, alt) {
  const bytes = Uint8Array.from(atob(dataUrl.slice(dataUrl.indexOf(",") + 1)), (sign) => sign.charCodeAt(0));
  const image = element("img", { alt, src: URL.createObjectURL(new Blob([bytes], { type: "image/jpeg" })) });
  await image.decode();
  URL.revokeObjectURL(image.src);
  return image;
}

/** A PDF's cited page with the quote marked, and a way to its other pages. @param {Citation} citation */
export function printedPage({ source, page: cited, quote }) {
  if (!cited || !/\.pdf$/i.test(source)) return null;
  const frame = box("stack", paragraph("quiet", "Drawing the page…"));
  let shown = cited;

  /** @param {number} page */
  async function turnTo(page) {
    /** @type {Schemas["Page"]} */
    const { image, marks, pages } =
      await request("POST", "/api/documents/page", { source, page, quote: page === cited ? quote : "" });
    const sheet = box("sheet", await imageOf(image, `Page ${page} of ${fileName(source)}`), ...marks.map(markAt));
    fill(frame,
      box("row", paragraph("quiet grow", `Page ${page} of ${pages}`),
        page > 1 && button("Previous page", () => turnTo(page - 1), { class: "plain back" }),
        page < pages && button("Next page", () => turnTo(page + 1), { class: "plain on" })),
      sheet);
    const control = frame.querySelector(page < shown ? ".back" : ".on");
    if (frame.contains(document.activeElement) && control instanceof HTMLElement) control.focus();
    shown = page;
    sheet.querySelector(".page-mark")?.scrollIntoView({ block: "center" });
  }

  turnTo(cited).catch((error) => fill(frame, paragraph("quiet", `The page cannot be shown. ${explained(error)}`)));
  return frame;
}
