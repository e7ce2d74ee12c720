// A part of the page that the server renders, as a flat list of elements with a `data-key`.
// Loading it again changes only what differs, so selection, focus and scrolling stay.

import { writeDates } from "./dates.js";
import { keepFocus } from "./focus.js";
import { morph } from "./morph.js";
import { read } from "./server.js";

export class Region {
  #path;
  #sources = new WeakMap();
  #loading = null;

  constructor(element, path) {
    this.element = element;
    this.#path = path;
  }

  /** Does nothing if a later load overtakes it. `around` can wrap the moment of change. */
  async load(query = {}, around = (change) => change()) {
    this.#loading?.abort();
    const { signal } = (this.#loading = new AbortController());
    let html;
    try {
      html = await read(this.#path, query, signal);
    } catch (error) {
      if (!signal.aborted) throw error;
    }
    if (!signal.aborted) around(() => keepFocus(this.element, () => this.#update(html)));
  }

  clear() {
    this.#loading?.abort();
    this.element.replaceChildren();
  }

  child(key) {
    return [...this.element.children].find((child) => child.dataset.key === key);
  }

  /** Calls `handlers[name](button)` for a click on a button with `data-action="name"`. */
  onAction(handlers) {
    this.element.addEventListener("click", ({ target }) => {
      const button = target.closest("[data-action]");
      if (button) handlers[button.dataset.action](button);
    });
  }

  #update(html) {
    const template = document.createElement("template");
    template.innerHTML = html;
    writeDates(template.content);

    const shown = new Map([...this.element.children].map((child) => [child.dataset.key, child]));
    const wanted = [...template.content.children].map((fresh) => {
      const [old, source] = [shown.get(fresh.dataset.key), fresh.outerHTML];
      if (old && this.#sources.get(old) !== source) morph(old, fresh);
      this.#sources.set(old ?? fresh, source);
      return old ?? fresh;
    });

    const kept = new Set(wanted);
    for (const child of shown.values()) if (!kept.has(child)) child.remove();
    let next = this.element.firstElementChild;
    for (const child of wanted) {
      if (child === next) next = next.nextElementSibling;
      else this.element.insertBefore(child, next);
    }
  }
}
