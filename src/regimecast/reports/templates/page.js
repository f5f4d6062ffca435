const all = (selector) => [...document.querySelectorAll(selector)];
const bytesOf = (base64) => {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
};

async function unpack(base64) {
  const stream = new Blob([bytesOf(base64)]).stream().pipeThrough(new DecompressionStream("gzip"));
  const [pool, body] = (await new Response(stream).text()).split("\n");
  const arrays = JSON.parse(pool).map((array) =>
    array.bytes === undefined ? array : new (array.width === 4 ? Float32Array : Float64Array)(bytesOf(array.bytes).buffer));
  return JSON.parse(body, (_, value) => (value?.$array === undefined ? value : arrays[value.$array]));
}

const { charts, downloads } = await unpack(document.getElementById("payload").textContent);
const boxes = all("[data-chart]");
const chartOf = (box) => charts[box.dataset.chart];
const timeBoxes = boxes.filter((box) => chartOf(box).layout.meta?.timeline);
const isTouch = matchMedia("(pointer: coarse)").matches; // where dragging must scroll the page
const state = { view: document.querySelector("[data-choose]")?.dataset.choose, range: null };
const drawnWidths = new Map();
let lastPointer = "mouse";
addEventListener("pointerdown", (event) => (lastPointer = event.pointerType), true);

// Plotly writes a space where ISO has a T, and dates are compared here as text.
const comparable = (x) => (typeof x === "string" ? x.replace(" ", "T") : x);
// Steps as they are, and dates in milliseconds, taken as UTC so that the reader's own zone plays no part.
const position = (x) => (typeof x === "string" ? Date.parse(comparable(x) + (x.length > 10 ? "Z" : "")) : x);
const extent = timeBoxes.length ? chartOf(timeBoxes[0]).layout.xaxis.range : [];
const isDated = typeof extent[0] === "string";
const asPosition = (text) => (isDated ? position(text) : Number(text));
const MOST_CLOSURES = 800, STEPS_AROUND = 120;

// The y range that suits the part of a trace in view.
function fittedRange({ x, y }, [from, to], { yaxis, meta }) {
  const scale = yaxis.type === "log" ? Math.log10 : Number;
  let low = Infinity, high = -Infinity;
  for (let i = 0; i < x.length; i++) {
    if (x[i] >= from && x[i] <= to && !Number.isNaN(y[i])) [low, high] = [Math.min(low, scale(y[i])), Math.max(high, scale(y[i]))];
  }
  return high > low ? [low - 0.05 * (high - low), high + meta.headroom * (high - low)] : undefined;
}

// Plotly's time grows with the closures that it skips, so it gets only those in view, and only so many.
function closuresInView({ rangebreaks, range }) {
  const [from, to] = range.map(position);
  const inView = rangebreaks
    .map(({ values, dvalue }) => ({ dvalue, values: values.filter((x) => position(x) + dvalue > from && position(x) < to) }))
    .filter(({ values }) => values.length);
  return inView.flatMap(({ values }) => values).length > MOST_CLOSURES ? [] : inView;
}

function draw(box) {
  const chart = chartOf(box), layout = structuredClone(chart.layout);
  Object.assign(layout, { width: box.clientWidth, showlegend: false, dragmode: false });
  if (layout.meta?.timeline) {
    layout.dragmode = isTouch ? false : "zoom";
    if (state.range) layout.xaxis.range = [...state.range];
    layout.xaxis.rangebreaks = closuresInView(layout.xaxis);
    const followed = chart.data[layout.meta.rescale];
    if (followed) layout.yaxis.range = fittedRange(followed, layout.xaxis.range.map(comparable), layout);
  }
  const traces = chart.data.filter((trace) => (trace.meta?.view ?? state.view) === state.view);
  drawnWidths.set(box, box.clientWidth);
  return Plotly.react(box, traces, layout, { displayModeBar: false, doubleClick: false, showTips: false });
}

function press(selector, pressed) {
  for (const button of all(selector)) button.setAttribute("aria-pressed", button === pressed);
}

function zoom(range, button = range ? null : document.querySelector('[data-zoom="null"]')) {
  state.range = range;
  press("[data-zoom]", button);
  timeBoxes.forEach(draw);
}

// Shows that stretch, moved inside the data if need be.
function showAround(centre, width) {
  const [first, last] = extent.map(position), from = Math.max(first, Math.min(centre - width / 2, last - width));
  const label = (x) => (isDated ? new Date(x).toISOString().slice(0, -1) : x);
  zoom(width < last - first ? [from, from + width].map(label) : null);
}

// The width in view; with everything in view, one that shows some detail.
function currentWidth() {
  const [from, to] = (state.range ?? extent).map(position);
  return state.range ? to - from : (to - from) * Math.min(0.2, STEPS_AROUND / chartOf(timeBoxes[0]).layout.meta.steps);
}

function followZoom(box) {
  box.on("plotly_relayout", (change) => {
    if (Object.keys(change).some((key) => key.startsWith("xaxis.range"))) zoom([...box.layout.xaxis.range]);
  });
  // On a touch screen, Plotly takes a single tap for a double click.
  box.on("plotly_doubleclick", () => lastPointer === "mouse" && zoom(null));
}

const actions = {
  choose(view, button) {
    state.view = view;
    press("[data-choose]", button);
    for (const element of all("[data-view]")) element.hidden = element.dataset.view !== view;
    timeBoxes.forEach(draw);
  },
  zoom(start, button) {
    const from = JSON.parse(start);
    zoom(from === null ? null : [from, extent[1]], button);
  },
  pan(direction) {
    const [from, to] = (state.range ?? extent).map(position), width = currentWidth();
    showAround(state.range ? (from + to) / 2 + 0.8 * direction * width : direction > 0 ? to : from, width);
  },
  show(spell) {
    const [from, to] = spell.split(" ").map(asPosition);
    state.range = null;
    showAround((from + to) / 2, Math.max(1.5 * (to - from), currentWidth() / 2));
    timeBoxes[0].scrollIntoView({ block: "center" });
  },
  download(name) {
    const href = URL.createObjectURL(new Blob([downloads[name]]));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  },
};
for (const [name, act] of Object.entries(actions)) {
  for (const button of all(`[data-${name}]`)) button.onclick = () => act(button.dataset[name], button);
}
for (const input of all("[data-go]")) {
  [input.min, input.max] = extent.map((x) => (isDated ? x.slice(0, 10) : x));
  input.onchange = () => input.value && input.validity.valid && showAround(asPosition(input.value), currentWidth());
}

// Half a number reads as another number, so a column shows its figures only once all of it is in view.
function hideCutColumns(box) {
  const [names, ...headings] = box.querySelectorAll("thead th");
  const left = names.getBoundingClientRect().right - 6, right = box.getBoundingClientRect().right + 1;
  for (const heading of headings) {
    const own = heading.getBoundingClientRect();
    const isCut = box.scrollWidth > box.clientWidth + 1 && own.width < right - left - 30 && (own.left < left || own.right > right);
    if (isCut === (heading.isCut ?? false)) continue;
    heading.isCut = isCut;
    for (const row of box.querySelectorAll("tbody tr")) row.cells[heading.cellIndex]?.classList.toggle("cut", isCut);
  }
}
const tableSizes = new ResizeObserver((entries) => entries.forEach(({ target }) => hideCutColumns(target)));
for (const box of all(".scroll")) {
  box.addEventListener("scroll", () => hideCutColumns(box), { passive: true });
  tableSizes.observe(box);
}

const refit = () => boxes.filter((box) => drawnWidths.get(box) !== box.clientWidth).forEach(draw);
let folded = [];
addEventListener("beforeprint", () => {
  document.body.classList.add("printing");
  folded = all("details:not([open])");
  for (const details of folded) details.open = true;
  // A table that is too wide shrinks, since paper cannot scroll and a number must not break.
  for (const table of all(".scroll > table")) table.style.zoom = Math.min(1, table.parentNode.clientWidth / table.offsetWidth - 0.005);
  refit();
});
addEventListener("afterprint", () => {
  document.body.classList.remove("printing");
  for (const details of folded) details.open = false;
  for (const table of all(".scroll > table")) table.style.zoom = "";
  refit();
});

for (const box of boxes) {
  await draw(box);
  if (timeBoxes.includes(box)) followZoom(box);
  await new Promise((resolve) => setTimeout(resolve)); // lets the top of the page show first
}
let resizing;
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(refit, 100);
});
refit();
document.body.dataset.ready = "";
