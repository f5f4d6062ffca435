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

// Plotly writes a space where ISO has a T, and dates are compared here as text.
const comparable = (x) => (typeof x === "string" ? x.replace(" ", "T") : x);

// The y range that suits the part of a trace in view.
function fittedRange({ x, y }, [from, to], { yaxis, meta }) {
  const scale = yaxis.type === "log" ? Math.log10 : Number;
  let low = Infinity, high = -Infinity;
  for (let i = 0; i < x.length; i++) {
    if (x[i] >= from && x[i] <= to && !Number.isNaN(y[i])) [low, high] = [Math.min(low, scale(y[i])), Math.max(high, scale(y[i]))];
  }
  return high > low ? [low - 0.05 * (high - low), high + meta.headroom * (high - low)] : undefined;
}

function draw(box) {
  const chart = chartOf(box), layout = structuredClone(chart.layout);
  Object.assign(layout, { width: box.clientWidth, showlegend: false, dragmode: false });
  if (layout.meta?.timeline) {
    layout.dragmode = isTouch ? false : "zoom";
    if (state.range) layout.xaxis.range = [...state.range];
    // Plotly's time grows with the nights it skips, so it skips them only with up to five years in view.
    const [from, to] = layout.xaxis.range.map((x) => Date.parse(comparable(x)));
    if (to - from > 1830 * 86_400_000) layout.xaxis.rangebreaks = [];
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

function followZoom(box) {
  box.on("plotly_relayout", (change) => {
    if (Object.keys(change).some((key) => key.startsWith("xaxis.range"))) zoom([...box.layout.xaxis.range]);
  });
  box.on("plotly_doubleclick", () => zoom(null));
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
    zoom(from === null ? null : [from, chartOf(timeBoxes[0]).layout.xaxis.range[1]], button);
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

const refit = () => boxes.filter((box) => drawnWidths.get(box) !== box.clientWidth).forEach(draw);
for (const [event, isPrinting] of [["beforeprint", true], ["afterprint", false]]) {
  addEventListener(event, () => {
    document.body.classList.toggle("printing", isPrinting);
    refit();
  });
}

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
