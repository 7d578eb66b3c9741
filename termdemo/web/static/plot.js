// Draws a figure from figure.py. Plotly gets only the stretch in view, so an hour is as smooth as a minute.
class TermPlot {
  static DRIFT_PIXELS = 70;
  static MOST_POINTS = 3000;
  static SPANS = [2, 600];

  constructor(root) {
    const find = (name) => root.querySelector(name);
    [this.viewer, this.stage, this.graph] = [".td-viewer", ".td-stage", ".td-graph"].map(find);
    [this.strip, this.slider] = [".td-overview div", ".td-overview input"].map(find);
    this.start = 0;
    this.onPick = this.onDraw = () => {};
    this.slider.oninput = () => this.moveTo(this.slider.valueAsNumber);
    for (const button of root.querySelectorAll("[data-zoom]")) button.onclick = () => this.zoom(button.dataset.zoom);
    this.stage.addEventListener("pointerdown", (event) => event.target.matches(".drag") && this.drag(event));
    this.stage.addEventListener("wheel", (event) => {
      if (Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
      event.preventDefault();
      this.moveTo(this.start + event.deltaX / this.scale);
    });
    this.stage.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: -0.25, ArrowRight: 0.25, Home: -Infinity, End: Infinity }[event.key];
      const factor = { "+": 0.5, "=": 0.5, "-": 2 }[event.key];
      if (!(step || factor) || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      step ? this.moveTo(this.start + step * this.span) : this.zoom(factor);
    });
    new ResizeObserver(() => this.redraw()).observe(this.stage);
  }

  show(figure, layer = { data: [], overview: "" }) {
    const meta = figure.layout.meta;
    if (meta.last !== this.figure?.layout.meta.last) {
      [this.start, this.chosenSpan] = [meta.opening, null];
    }
    for (const trace of figure.data) trace.x ??= trace.y.map((_, index) => trace.x0 + index * trace.dx);
    [this.figure, this.layer, this.fittedScale] = [figure, layer, null];
    this.strip.innerHTML = layer.overview;
    this.redraw();
  }

  moveTo(start) {
    this.start = start;
    this.redraw();
  }

  zoom(factor) {
    const [least, most] = TermPlot.SPANS;
    this.chosenSpan = Math.min(Math.max(this.span * factor, least), most);
    this.moveTo(this.start + (this.span - this.chosenSpan) / 2);
  }

  // A press that hardly moves is a click.
  drag(press) {
    const [from, left] = [this.start, press.target.getBoundingClientRect().left];
    let moved = false;
    this.stage.setPointerCapture(press.pointerId);
    this.stage.onpointermove = (event) => {
      moved ||= Math.abs(event.clientX - press.clientX) > 5;
      if (moved) this.moveTo(from - (event.clientX - press.clientX) / this.scale);
    };
    this.stage.onpointerup = this.stage.onpointercancel = (event) => {
      this.stage.onpointermove = this.stage.onpointerup = this.stage.onpointercancel = null;
      if (!moved && event.type === "pointerup") this.onPick(from + (press.clientX - left) / this.scale);
    };
  }

  redraw() {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      if (this.figure && this.stage.clientWidth) this.draw();
    });
  }

  draw() {
    const { layout, data } = this.figure;
    const { first, last, pixels, steady, clock } = layout.meta;
    const width = this.stage.clientWidth - layout.margin.l - layout.margin.r;
    const readable = width / pixels;
    const opening = steady || last - first > 1.2 * readable ? readable : Infinity;
    this.span = Math.min(this.chosenSpan ?? opening, steady ? Infinity : last - first);
    this.start = Math.max(first, Math.min(this.start, last - this.span));
    this.scale = width / this.span;
    if (this.fittedScale !== this.scale) data.filter((trace) => trace.meta === "words").forEach(this.fitWords, this);
    this.fittedScale = this.scale;

    const xaxis = { ...layout.xaxis, range: [this.start, this.start + this.span], ...(clock && this.ticks()) };
    const traces = [...data, ...this.layer.data].map(this.inView, this);
    const sized = { ...structuredClone(layout), xaxis, width: this.stage.clientWidth };
    Plotly.react(this.graph, traces, sized, { displayModeBar: false, doubleClick: false, showTips: false });

    Object.assign(this.slider, { min: first, max: Math.max(first, last - this.span), value: this.start });
    this.slider.style.setProperty("--share", `${(100 * this.span) / (last - first)}%`);
    this.viewer.classList.toggle("td-whole", this.span >= last - first);
    this.onDraw();
  }

  inView(trace) {
    const places = trace.spokenAt ?? trace.x;
    const from = Math.max(0, TermPlot.search(places, this.start - (2 * TermPlot.DRIFT_PIXELS) / this.scale) - 1);
    const to = TermPlot.search(places, this.start + this.span) + 1;
    const stride = trace.fill ? Math.ceil((to - from) / TermPlot.MOST_POINTS) : 1;
    const keep = (_, index) => (from + index) % stride === 0;
    const cut = (value) => (Array.isArray(value) ? value.slice(from, to).filter(keep) : value);
    return Object.fromEntries(Object.entries(trace).map(([name, value]) => [name, cut(value)]));
  }

  // Words run on like text until they drift too far from their times, and then go on in the first free row.
  fitWords(trace) {
    const { font, meta } = this.figure.layout;
    const ruler = new OffscreenCanvas(1, 1).getContext("2d");
    ruler.font = `${trace.textfont.size}px ${font.family}`;
    const [drift, gap] = meta.clock ? [TermPlot.DRIFT_PIXELS, 8] : [0, 0];
    const edge = meta.steady ? Infinity : meta.last * this.scale;
    const ends = Array(meta.wordRows).fill(-Infinity);
    let row = 0;
    trace.spokenAt ??= trace.x.slice();
    trace.y = trace.spokenAt.map((time, index) => {
      if (this.scale < meta.pixels / 2) return null; // Too few would fit to make sense.
      const width = ruler.measureText(trace.text[index]).width + 4;
      const wanted = time * this.scale - (meta.clock ? 0 : width / 2);
      if (ends[row] > Math.min(wanted + drift, edge - width) || ends[row] < wanted - gap) {
        const free = ends.findIndex((end) => end + gap <= wanted);
        if (free < 0) return null;
        row = free;
      }
      const shift = Math.max(0, ends[row] - wanted);
      trace.x[index] = time + shift / this.scale;
      ends[row] = wanted + shift + width;
      return row;
    });
  }

  ticks() {
    const step = [0.5, 1, 2, 5, 10, 15, 30, 60, 120].find((seconds) => seconds * this.scale > 64) ?? 300;
    const first = Math.ceil(this.start / step);
    const tickvals = Array.from({ length: this.span / step + 1 }, (_, index) => (first + index) * step);
    return { tickvals, ticktext: tickvals.map((seconds) => TermPlot.clock(seconds, step < 1)) };
  }

  static clock(seconds, tenths) {
    const digits = new Date(seconds * 1000).toISOString().slice(11, tenths ? 21 : 19);
    return digits.replace(/^(00:)?0?/, "");
  }

  // The index of the first item that is past `limit`.
  static search(items, limit, valueOf = (item) => item) {
    let [low, high] = [0, items.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      valueOf(items[middle]) <= limit ? (low = middle + 1) : (high = middle);
    }
    return low;
  }
}
