/** A scrolling frame around a drawing that can be dragged and zoomed. */
import type { Point } from "@dagrejs/dagre";
import { h } from "./dom.js";

const [SMALLEST, LARGEST] = [0.05, 2];

export class Viewport {
  readonly drawing = h("div", { class: "drawing" });
  private readonly sheet = h("div", { class: "sheet" }, this.drawing);
  readonly element = h("div", { class: "viewport", tabindex: -1 }, this.sheet);
  private size = { width: 0, height: 0 };
  private scale = 1;

  constructor() {
    const { element } = this;
    element.addEventListener("pointermove", ({ buttons, movementX, movementY, pointerType }) => {
      if (buttons === 1 && pointerType === "mouse") element.scrollBy(-movementX, -movementY);
    });
    const onWheel = (event: WheelEvent): void => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoomBy(Math.exp(-event.deltaY / 400));
    };
    element.addEventListener("wheel", onWheel, { passive: false });
  }

  /** Takes a drawing of this size, and shows as much of it as stays `smallest` or larger. */
  fit(smallest = SMALLEST, { width, height } = this.size): void {
    this.size = { width, height };
    const { offsetWidth, offsetHeight } = this.element;
    this.zoomTo(Math.max(smallest, Math.min(1, (offsetWidth - 1) / width, (offsetHeight - 1) / height)));
  }

  zoomBy(factor: number): void {
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = this.element;
    const middle = {
      x: (scrollLeft + clientWidth / 2 - this.sheet.offsetLeft) / this.scale,
      y: (scrollTop + clientHeight / 2 - this.sheet.offsetTop) / this.scale,
    };
    this.zoomTo(this.scale * factor);
    this.centre(middle);
  }

  centre({ x, y }: Point): void {
    const { clientWidth, clientHeight } = this.element;
    this.element.scrollTo(x * this.scale - clientWidth / 2, y * this.scale - clientHeight / 2);
  }

  private zoomTo(scale: number): void {
    this.scale = Math.min(LARGEST, Math.max(SMALLEST, scale));
    this.drawing.style.scale = String(this.scale);
    this.sheet.style.width = `${this.size.width * this.scale}px`;
    this.sheet.style.height = `${this.size.height * this.scale}px`;
  }
}
