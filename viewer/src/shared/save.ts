/** Saves a diagram as an SVG file that needs no style sheet, as slide programs want it. */
import { printable } from "./text";

const PAINT = ["fill", "fill-opacity", "stroke", "stroke-width", "stroke-dasharray", "opacity"];
const TYPE = ["font-family", "font-size", "font-weight", "font-style", "text-anchor"];
const PAGE_ONLY = ["class", "style", "tabindex", "role"];

function copyStyle(from: Element, to: Element) {
  const style = getComputedStyle(from);
  PAGE_ONLY.forEach((name) => to.removeAttribute(name));
  if (from.tagName === "title") return;
  for (const name of from instanceof SVGTextContentElement ? [...PAINT, ...TYPE] : PAINT)
    to.setAttribute(name, style.getPropertyValue(name).replaceAll("px", ""));
  // One that the style sheet moves, to animate it.
  if (from instanceof SVGElement && from.style.transform)
    to.setAttribute("transform", from.style.transform.replaceAll("px", ""));
}

export function saveSvg(diagram: SVGSVGElement, name: string) {
  const copy = diagram.cloneNode(true) as SVGSVGElement;
  const copies = copy.querySelectorAll("*");
  diagram.querySelectorAll("*").forEach((element, index) => copyStyle(element, copies[index]));
  PAGE_ONLY.forEach((attribute) => copy.removeAttribute(attribute));

  const { width, height } = diagram.viewBox.baseVal;
  const background = document.createElementNS(copy.namespaceURI, "rect");
  background.setAttribute("fill", getComputedStyle(diagram.closest("section")!).backgroundColor);
  for (const element of [copy, background]) {
    element.setAttribute("width", String(width));
    element.setAttribute("height", String(height));
  }
  copy.prepend(background);

  const text = printable(new XMLSerializer().serializeToString(copy));
  const link = document.createElement("a");
  link.href = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(text)}`;
  link.download = `${name}.svg`;
  link.click();
}
