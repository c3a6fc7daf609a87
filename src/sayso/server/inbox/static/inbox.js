// Everything here is an extra: each page works without it.
"use strict";
(() => {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const byId = (id, within = document) => within.getElementById(id);
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  const firstSeen = new WeakMap();

  // Rounds as the server does.
  function duration(seconds) {
    const units = [[86400, "day"], [3600, "hour"], [60, "minute"]];
    const [size, unit] = units.find(([size]) => seconds >= 1.9 * size) ?? [1, "second"];
    const count = Math.max(Math.round(seconds / size), 0);
    return `${count} ${unit}${count === 1 ? "" : "s"}`;
  }

  // Counts on from the server's figure, since the reader's clock may be wrong.
  function tick() {
    for (const element of all("[data-left], [data-ago]")) {
      if (!firstSeen.has(element)) firstSeen.set(element, Date.now());
      const passed = (Date.now() - firstSeen.get(element)) / 1000;
      const { left, ago } = element.dataset;
      const age = Number(ago) + passed;
      const text = left ? duration(left - passed) : age < 114 ? "just now" : `${duration(age)} ago`;
      if (element.textContent !== text) element.textContent = text;
    }
  }

  function dress() {
    for (const time of all("time[datetime]")) {
      const moment = new Date(time.dateTime);
      const year = moment.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
      const style = { year, month: "short", day: "numeric", hour: "numeric", minute: "2-digit" };
      time.textContent = moment.toLocaleString([], style);
      time.title = moment.toLocaleString([], { dateStyle: "full", timeStyle: "long" });
    }
    tick();
  }

  function offsetAt(moment) {
    const minutes = -moment.getTimezoneOffset();
    const two = (number) => String(Math.floor(number)).padStart(2, "0");
    const size = Math.abs(minutes);
    return minutes ? `${minutes < 0 ? "-" : "+"}${two(size / 60)}:${two(size % 60)}` : "UTC";
  }

  function helpWithForms() {
    for (const zone of all("[data-zone-of]")) {
      const input = byId(zone.dataset.zoneOf);
      let suggested = zone.value;
      const suggest = () => {
        if (zone.value !== suggested) return; // the reader has typed their own
        zone.value = suggested = offsetAt(input.value ? new Date(input.value) : new Date());
      };
      input.addEventListener("input", suggest);
      suggest();
    }
    if (/iPhone/.test(navigator.userAgent)) { // its number pads have no minus sign
      for (const input of all("[data-signed]")) input.removeAttribute("inputmode");
    }
    for (const button of all("[data-copy]")) {
      button.hidden = !navigator.clipboard;
      button.addEventListener("click", async () => {
        await navigator.clipboard.writeText(byId(button.dataset.copy).value);
        button.textContent = "Copied";
      });
    }
  }

  // What a person is about to answer never changes under their finger.
  function markStale() {
    byId("stale").hidden = false;
    byId("outcome")?.remove(); // an edit voids every approval of the version on show
    for (const control of byId("answer")?.elements ?? []) control.disabled = true;
  }

  // Returns whether there is anything left to watch.
  function update(page) {
    const [old, fresh] = [byId("watch").dataset, byId("watch", page)?.dataset];
    if (!fresh || fresh.status !== old.status) {
      document.querySelector("main").replaceWith(page.querySelector("main"));
      scrollTo(0, 0);
    } else {
      if (fresh.revision !== old.revision) markStale();
      const focused = document.activeElement?.id;
      for (const part of all("[data-live]")) {
        const next = byId(part.id, page);
        if (next) part.replaceWith(next);
      }
      if (focused) byId(focused)?.focus({ preventScroll: true });
      old.version = fresh.version;
    }
    document.title = page.title;
    byId("news").textContent = fresh?.news ?? "";
    dress();
    return Boolean(fresh);
  }

  async function watch() {
    let poll;
    let failures = 0;
    let answering; // the reader's own answer is no news, and its page is on the way
    byId("answer")?.addEventListener("submit", () => (answering = pause(5000)));
    // A browser allows a site few connections, so a hidden tab gives its own back.
    document.addEventListener("visibilitychange", () => poll?.abort());
    for (;;) {
      while (document.hidden) {
        await new Promise((go) => document.addEventListener("visibilitychange", go, { once: true }));
      }
      poll = new AbortController();
      try {
        const { url, version } = byId("watch").dataset;
        const reply = await fetch(url, { headers: { "X-Seen": version }, signal: poll.signal });
        if (reply.status >= 500) throw new Error(reply.statusText);
        if (reply.status !== 204) {
          const page = new DOMParser().parseFromString(await reply.text(), "text/html");
          if (!page.querySelector('meta[name="root"]')) throw new Error("A proxy answered.");
          await answering;
          if (!update(page)) return;
        }
        failures = 0;
      } catch (error) {
        if (error.name !== "AbortError") failures += 1;
      }
      await pause(Math.min(250 * 2 ** failures, 15000));
    }
  }

  dress();
  helpWithForms();
  setInterval(tick, 1000);
  if (byId("watch")) watch();
})();
