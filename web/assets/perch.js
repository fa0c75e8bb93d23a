
// What follows only enhances pages that work without it.

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// load refuses a redirect, which leads to the page for signing in.
async function load(address, options) {
  const response = await fetch(address, { redirect: "error", ...options });
  if (!response.ok) throw new Error(response.headers.get("Content-Type")?.startsWith("text/plain") ? await response.text() : "");
  return response;
}

// A meter runs on from what the server last said, so the browser's clock need not be right.
const firstSeen = new WeakMap();
function runMeters() {
  for (const meter of document.querySelectorAll("[data-charged]")) {
    if (!firstSeen.has(meter)) firstSeen.set(meter, Date.now());
    const [rate, cost] = [Number(meter.dataset.rate), Number(meter.dataset.cost)];
    const hours = (Date.now() - firstSeen.get(meter)) / 3600e3;
    const charged = Math.min(cost, Number(meter.dataset.charged) + rate * hours);
    const digits = rate < 36 ? 3 : 2; // enough to move each second
    for (const figure of meter.querySelectorAll("[data-shows]")) {
      const value = figure.dataset.shows === "charged" ? charged : cost - charged;
      figure.textContent = value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
    }
    meter.querySelector("progress").value = charged;
  }
}

// replace hands the focus on to the control that does the same thing.
function replace(part, next) {
  const purpose = (control) => [control.textContent, control.getAttribute("href"), control.closest("form")?.ariaLabel].join();
  const focused = part.contains(document.activeElement) && purpose(document.activeElement);
  part.replaceWith(next);
  [...next.querySelectorAll("a, button, summary")].find((control) => purpose(control) === focused)?.focus({ preventScroll: true });
}

// renew replaces the live parts of the page, but none that somebody is using.
function renew(fresh) {
  const changed = fresh.body.dataset.state !== document.body.dataset.state;
  for (const part of document.querySelectorAll("[data-live]")) {
    const next = fresh.getElementById(part.id);
    const typedIn = [...part.querySelectorAll("input")].some((input) =>
      input.type === "checkbox" ? input.checked !== input.defaultChecked : input.value !== input.defaultValue);
    const held = part.matches(":focus-within") || part.querySelector(":is(a, button):hover") ||
      (!getSelection().isCollapsed && getSelection().containsNode(part, true));
    if (next && !typedIn && !part.querySelector("details[open]") && (changed || !held)) replace(part, next);
  }
  Object.assign(document.body.dataset, fresh.body.dataset);
  runMeters();
}

async function keepFresh() {
  while (Number(document.body.dataset.refresh) > 0) {
    await pause(Number(document.body.dataset.refresh));
    if (document.hidden) continue;
    const html = await load(location.href).then((response) => response.text()).catch(() => "");
    document.getElementById("stale").hidden = html !== "";
    if (html) renew(new DOMParser().parseFromString(html, "text/html"));
  }
}

function priceAsTyped(form) {
  const offer = document.getElementById("offer");
  let latest;
  form.addEventListener("input", async () => {
    latest?.abort();
    const { signal } = (latest = new AbortController());
    await pause(250);
    const typed = new FormData(form);
    const query = new URLSearchParams(["project", "partition", "nodes", "duration", "start", "waiver"].map((name) => [name, typed.get(name) ?? ""]));
    try {
      offer.innerHTML = await (await load("/request/quote?" + query, { signal })).text();
    } catch {
      if (!signal.aborted) offer.textContent = "The price is not known: the server does not answer, or you are signed out.";
    }
  });
}

// follow asks less often while the job is silent, since each reading starts a process.
async function follow(output) {
  const [quickest, slowest, mostPieces] = [2000, 15000, 200];
  const status = document.getElementById("following");
  const address = new URL(output.dataset.more, location.href);
  for (let next = output.dataset.next, wait = quickest; ; wait = Math.min(slowest, wait * 1.3)) {
    await pause(wait);
    if (document.hidden) continue;
    address.searchParams.set("from", next);
    try {
      const more = await (await load(address)).json();
      const atEnd = output.scrollHeight - output.scrollTop - output.clientHeight < 40;
      if (more.text) {
        output.append(more.text);
        wait = quickest;
      }
      if (output.childNodes.length > mostPieces) output.firstChild.remove();
      if (atEnd) output.scrollTop = output.scrollHeight;
      status.textContent = more.finished ? "The job has ended." : "Following the job as it writes.";
      if (more.finished) return;
      next = more.next;
    } catch (error) {
      status.textContent = "Not following now. " + error.message;
    }
  }
}

runMeters();
setInterval(runMeters, 1000);
keepFresh();
document.querySelectorAll("form#request").forEach(priceAsTyped);
document.querySelectorAll("#output").forEach((output) => (output.scrollTop = output.scrollHeight));
document.querySelectorAll("#output[data-more]").forEach(follow);
