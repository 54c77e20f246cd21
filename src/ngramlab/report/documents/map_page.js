// Users' text reaches the page through textContent and the canvas alone.
const { points, groups, names, colours, axes, sources, pointNames, texts } = DATA;
const [canvas, tip, legend, search, count, hits, reader, reset] =
  ["map", "tip", "legend", "search", "count", "hits", "reader", "reset"].map((id) => document.getElementById(id));
const MARGIN = 30, REACH = 14, LISTED = 8;
const radius = Math.max(1.2, Math.min(6, 22 / points.length ** 0.25));
// Corners and the angle of the first, for seven shapes. Twelve corners pass for a circle.
const SHAPES = [[12, 0], [4, 0.125], [3, 0.75], [4, 0], [3, 0.25], [3, 0], [3, 0.5]];
// A fixed shuffle, so that no group is drawn over all the others.
const order = points.map((_, i) => i).sort((a, b) => ((a * 0.618034) % 1) - ((b * 0.618034) % 1));
const hidden = new Set();
let view, folded, matches = null, chosen = -1, grip = null, waiting = false;

function wholeView() {
  return [0, 1].map((k) => {
    const low = points.reduce((least, p) => Math.min(least, p[k]), Infinity);
    const high = points.reduce((most, p) => Math.max(most, p[k]), -Infinity);
    const pad = (high - low) * 0.04 || 1;
    return [low - pad, high + pad];
  });
}

function frame() {
  return [canvas.clientWidth - MARGIN, canvas.clientHeight - MARGIN];
}

function place(i, [width, height] = frame()) {
  const [[left, right], [bottom, top]] = view, [x, y] = points[i];
  return [MARGIN + ((x - left) / (right - left)) * width, ((top - y) / (top - bottom)) * height];
}

function active(i) {
  return !hidden.has(groups[i]) && (!matches || matches[i]);
}

function mark(pen, group, x, y, size, colour = colours[group % 7]) {
  const [corners, turn] = SHAPES[(group + Math.floor(group / 7)) % 7], reach = size * (1 + 1 / corners);
  pen.fillStyle = colour;
  pen.beginPath();
  for (let c = 0; c < corners; c++) {
    const angle = 2 * Math.PI * (turn + c / corners);
    pen.lineTo(x + reach * Math.cos(angle), y + reach * Math.sin(angle));
  }
  pen.fill();
}

function draw() {
  const size = frame(), [width, height] = size, pen = canvas.getContext("2d");
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "13px system-ui, sans-serif";
  pen.textAlign = "center";
  pen.fillText(axes[0], MARGIN + width / 2, height + 20, width);
  pen.save();
  pen.rotate(-Math.PI / 2);
  pen.fillText(axes[1], -height / 2, 18, height);
  pen.restore();
  pen.strokeStyle = "#bbb";
  pen.rect(MARGIN + 0.5, 0.5, width - 1, height - 1);
  pen.stroke();
  pen.clip();
  pen.globalAlpha = 0.8;
  for (const i of matches ? order : []) {
    if (!matches[i] && !hidden.has(groups[i])) mark(pen, groups[i], ...place(i, size), radius, "#e2e2e2");
  }
  for (const i of order) if (active(i)) mark(pen, groups[i], ...place(i, size), radius + (matches ? 1 : 0));
  pen.fillStyle = "#000";
  pen.font = "11px system-ui, sans-serif";
  pointNames.forEach((name, i) => {
    const [x, y] = place(i, size), toLeft = x > MARGIN + 0.8 * width;
    pen.textAlign = toLeft ? "right" : "left";
    if (active(i)) pen.fillText(name, x + (toLeft ? -1 : 1) * (radius + 4), y + 4);
  });
  if (chosen >= 0) {
    pen.strokeStyle = "#000";
    pen.beginPath();
    pen.arc(...place(chosen), radius + 5, 0, 2 * Math.PI);
    pen.stroke();
  }
}

function redraw() {
  if (waiting) return;
  waiting = true;
  requestAnimationFrame(() => {
    waiting = false;
    draw();
  });
}

function nearest({ offsetX, offsetY }) {
  const size = frame();
  let best = -1, least = REACH;
  for (let i = 0; i < points.length; i++) {
    const [x, y] = place(i, size), distance = Math.hypot(x - offsetX, y - offsetY);
    if (distance < least && active(i)) [best, least] = [i, distance];
  }
  return best;
}

function heading(i) {
  return names.length > 1 ? `${names[groups[i]]}\n${sources[i]}` : sources[i];
}

function read(i) {
  chosen = i;
  reader.hidden = i < 0;
  if (i >= 0) {
    reader.textContent = `${heading(i)}\n\n${texts[i]}`;
    reader.scrollIntoView({ block: "nearest" });
  }
  redraw();
}

function button(text, action) {
  const element = document.createElement("button");
  element.textContent = text;
  element.onclick = action;
  return element;
}

function filter() {
  const fold = (text) => text.normalize().toLowerCase(), terms = fold(search.value).split(/\s+/).filter(Boolean);
  if (terms.length) folded ??= texts.map((text, i) => fold(`${heading(i)} ${text}`));
  matches = terms.length ? folded.map((text) => terms.every((term) => text.includes(term))) : null;
  const shown = [...points.keys()].filter(active);
  count.textContent = `${shown.length.toLocaleString("en")} of ${points.length.toLocaleString("en")} documents`;
  hits.replaceChildren(...(matches ? shown.slice(0, LISTED) : []).map((i) => button(heading(i), () => read(i))));
  legend.querySelectorAll("button").forEach((entry, group) => entry.setAttribute("aria-pressed", !hidden.has(group)));
  redraw();
}

canvas.onpointerdown = (event) => {
  grip = { x: event.offsetX, y: event.offsetY, view, moved: false };
  canvas.setPointerCapture(event.pointerId);
};
canvas.onpointerup = (event) => {
  if (grip && !grip.moved) read(nearest(event));
  grip = null;
};
canvas.onpointermove = (event) => {
  if (grip) {
    const moves = [grip.x - event.offsetX, event.offsetY - grip.y], size = frame();
    grip.moved ||= Math.hypot(...moves) > 4;
    view = grip.view.map(([low, high], k) => [low, high].map((end) => end + (moves[k] / size[k]) * (high - low)));
    redraw();
  }
  const i = grip ? -1 : nearest(event);
  tip.hidden = i < 0;
  if (i < 0) return;
  tip.textContent = `${heading(i)}\n${texts[i].slice(0, 1000).replace(/\s+/g, " ").slice(0, 240)}`;
  const beside = (at, own, room) => `${Math.max(0, at + own + 14 > room ? at - own - 14 : at + 14)}px`;
  tip.style.left = beside(event.offsetX, tip.offsetWidth, canvas.clientWidth);
  tip.style.top = beside(event.offsetY, tip.offsetHeight, canvas.clientHeight);
};
canvas.onpointerleave = () => (tip.hidden = true);
canvas.onwheel = (event) => {
  event.preventDefault();
  const [width, height] = frame(), shares = [(event.offsetX - MARGIN) / width, 1 - event.offsetY / height];
  view = view.map(([low, high], k) => {
    const fixed = low + shares[k] * (high - low);
    return [low, high].map((end) => fixed + (end - fixed) * 1.2 ** Math.sign(event.deltaY));
  });
  redraw();
};
reset.onclick = () => {
  view = wholeView();
  hidden.clear();
  filter();
};
search.oninput = filter;
onresize = redraw;

const sizes = names.map(() => 0);
for (const group of groups) sizes[group]++;
names.forEach((name, group) => {
  const entry = button(`${name} (${sizes[group].toLocaleString("en")})`, () => {
    if (!hidden.delete(group)) hidden.add(group);
    filter();
  });
  entry.title = "Click to hide or show; double-click to show alone";
  entry.ondblclick = () => {
    names.forEach((_, other) => (other === group ? hidden.delete(other) : hidden.add(other)));
    filter();
  };
  const swatch = Object.assign(document.createElement("canvas"), { width: 28, height: 28 });
  mark(swatch.getContext("2d"), group, 14, 14, 10);
  entry.prepend(swatch);
  legend.append(entry);
});
reset.onclick();
