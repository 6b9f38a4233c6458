// An answer of the server that is kept up to date.

import { messageOf } from "./api.js";

/**
 * It has at most one request in flight, and keeps the last answer until the next one comes.
 * @template Value
 */
export class Feed {
  /** @type {Value | undefined} */
  value;
  /** Why the last request failed; empty if it did not. */
  error = "";
  #stale = true;
  #loading = false;
  #again = false;
  #fetch;
  #onChange;

  /**
   * @param {() => Promise<Value>} fetch
   * @param {() => void} onChange
   */
  constructor(fetch, onChange) {
    this.#fetch = fetch;
    this.#onChange = onChange;
  }

  /** Makes the next `load` ask again. */
  expire() {
    this.#stale = true;
  }

  /** Asks, unless the answer is still fresh. */
  async load() {
    if (!this.#stale) return;
    this.#again = true;
    if (this.#loading) return;
    this.#loading = true;
    try {
      while (this.#again) await this.#ask();
    } finally {
      this.#loading = false;
    }
  }

  reload() {
    this.expire();
    return this.load();
  }

  async #ask() {
    this.#again = false;
    this.#stale = false;
    const before = JSON.stringify([this.value, this.error]);
    try {
      this.value = await this.#fetch();
      this.error = "";
    } catch (error) {
      this.error = messageOf(error);
    }
    if (JSON.stringify([this.value, this.error]) !== before) this.#onChange();
  }
}
