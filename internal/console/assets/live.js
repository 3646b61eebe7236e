// Keeps the page current: fetches it again and patches in what differs.
import { patch } from "./patch.js";

const interval = 1500;
const patience = 15000;

const main = document.getElementById("main");
const button = document.getElementById("live");
let paused = false;
let shown;

function indicate(state, label) {
  button.dataset.state = state;
  if (button.lastChild.textContent !== label) button.lastChild.textContent = label;
}

// The server writes times in UTC.
function localize(root) {
  const today = new Date().toDateString();
  for (const element of root.querySelectorAll("time")) {
    const at = new Date(element.dateTime);
    const day = at.toDateString() === today ? "" : `${at.toLocaleDateString([], { month: "short", day: "numeric" })}, `;
    element.textContent = day + at.toLocaleTimeString([], { hourCycle: "h23" });
  }
}

const followers = () => [...main.querySelectorAll("[data-follow]")];
const atEnd = (box) => box.scrollHeight - box.scrollTop - box.clientHeight < 8;
const toEnd = (box) => (box.scrollTop = box.scrollHeight);

function show(html) {
  const next = new DOMParser().parseFromString(html, "text/html").getElementById("main");
  localize(next);
  const following = followers().filter(atEnd);
  const focused = document.activeElement;
  patch(main, next);
  following.forEach(toEnd);
  if (document.activeElement !== focused) refocus(focused);
}

// An element loses its focus when it moves, as a pod does that is given a node.
function refocus(lost) {
  const twin = lost.isConnected ? lost : [...main.querySelectorAll("a")].find((a) => a.href === lost.href);
  twin?.focus({ preventScroll: true });
}

async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(patience) });
  if (response.status === 401) return location.reload();
  if (!response.ok && response.status !== 404) throw new Error(response.statusText);
  const html = await response.text();
  if (!paused && html !== shown) show((shown = html));
}

button.addEventListener("click", () => {
  paused = !paused;
  indicate(...(paused ? ["paused", "Paused"] : ["live", "Live"]));
});
button.hidden = false;
indicate("live", "Live");
localize(main);
followers().forEach(toEnd);

async function keepCurrent() {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, interval));
    if (paused || document.hidden) continue;
    const state = await refresh().then(() => ["live", "Live"], () => ["lost", "Reconnecting"]);
    if (!paused) indicate(...state);
  }
}
keepCurrent();
