document.addEventListener("submit", (event) => {
  const form = event.target;
  const question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
  if (question && !confirm(question)) {
    event.preventDefault();
  } else if (form.method === "post") {
    // The server does nothing twice, but its second answer would hide a key that is shown once.
    if (form.ariaBusy) event.preventDefault();
    form.ariaBusy = "true";
    // An answer that is a download leaves this page open.
    setTimeout(() => (form.ariaBusy = null), 2000);
  }
});

// Once a form has been edited, sending it is no second click.
document.addEventListener("input", (event) => {
  if (event.target.form) event.target.form.ariaBusy = null;
});

window.addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});

document.addEventListener("change", (event) => {
  const field = event.target;
  if (field.matches(".filter[method=get] select")) field.form.requestSubmit();
  if (field.dataset.ticks) {
    for (const box of document.getElementsByName(field.dataset.ticks)) box.checked = field.checked;
  }
});

document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  const field = button.previousElementSibling;
  field.select();
  // Over plain HTTP there is no clipboard, and the text is left selected.
  await navigator.clipboard?.writeText(field.value);
  button.textContent = navigator.clipboard ? "Copied" : "Press Ctrl+C";
});

document.addEventListener("DOMContentLoaded", () => {
  // Legible on light and on dark.
  Object.assign(Chart.defaults, { color: "#838996", borderColor: "#83899640" });
  Chart.defaults.font.family = "Inter";
  const colours = getComputedStyle(document.documentElement);
  const resolved = (json) => json.replace(/var\((--[\w-]+)\)/g, (_, name) => colours.getPropertyValue(name));
  for (const canvas of document.querySelectorAll("canvas.chart")) {
    const { type, value, options } = canvas.dataset;
    new Chart(canvas, { type, data: JSON.parse(resolved(value)), options: JSON.parse(options) });
  }
});

document.addEventListener("DOMContentLoaded", () => {
  const zones = document.querySelector("[data-local-zone]");
  const local = Intl.DateTimeFormat().resolvedOptions().timeZone;
  if (zones?.value === "UTC" && [...zones.options].some((option) => option.value === local)) {
    zones.value = local;
  }
});

// Each answer has the latest events, and then ends; the browser asks again by itself.
document.addEventListener("DOMContentLoaded", () => {
  const list = document.querySelector("[data-feed]");
  if (!list) return;
  const times = new Intl.DateTimeFormat("en-GB", {
    day: "numeric", month: "short", hour: "2-digit", minute: "2-digit", timeZone: list.dataset.zone,
  });
  const feed = new EventSource(list.dataset.feed);
  let events = [];
  feed.onmessage = (message) => events.unshift(JSON.parse(message.data));
  feed.onerror = () => {
    const ids = events.map((event) => event.id).join();
    if (ids && ids !== list.dataset.shown) list.replaceChildren(...events.map(row));
    [list.dataset.shown, events] = [ids, []];
  };

  function row(event) {
    const [item, what, when] = ["li", "span", "span"].map((tag) => document.createElement(tag));
    what.textContent = event.summary;
    when.textContent = times.format(new Date(event.ts));
    when.className = "muted";
    item.append(what, when);
    return item;
  }
});
