const context = document.createElement("canvas").getContext("2d");

/** In pixels, in the page's typeface. Fonts differ too much between systems for a width to be guessed from a length. */
export function widthOf(text: string, size: number): number {
  if (!context) return text.length * size;
  context.font = `500 ${size}px system-ui, "Segoe UI", sans-serif`;
  return Math.ceil(context.measureText(text).width);
}
