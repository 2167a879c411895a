// One connection of a guest's tab to the head. farm/head/guests/ is the other end.

import { Executor } from "./executor.js";

/**
 * @typedef {{op: string, case: string, status: string, reason: string | null, median_us: number | null,
 *   gbps: number | null}} Result
 * @typedef {{guest: string, done: number, left: number, results: Result[] | null}} Progress
 * @typedef {{secret: string, key: string, name: string, scripts: string, adapter: object}} Hello
 */

/** Why a link was closed. farm/head/guests/messages.py has the same codes. */
export const Code = {
  DISMISSED: 4000,
  OUTDATED: 4001,
  TRY_AGAIN: 4002,
  CLOSED: 4100,
  HIDDEN: 4101,
  FROZEN: 4102,
  STOPPED: 4103,
  CHANGED: 4104,
};

const BEAT_MS = 500;
// A page that has not run for this long was frozen, whether or not the browser said so.
const FROZEN_MS = 3000;
// The head speaks twice a second, but a slow link may be busy with one large frame.
const HEAD_SILENT_MS = 60_000;

/** What this browser's adapter says of itself, or null if it has none. */
export function describe() {
  return new Executor(navigator.gpu, () => {}).describe();
}

/** It ends as soon as the tab is hidden or frozen, so no answer leaves that was worked on in such a state. */
export class GuestLink {
  #socket = new WebSocket(new URL("link", import.meta.url).href.replace(/^http/, "ws"));
  #executor = this.#newExecutor();
  #beats = setInterval(() => this.#beat(), BEAT_MS);
  // Date's clock, because the other one stops while a device sleeps.
  #ranAt = Date.now();
  #heardAt = Date.now();
  #ended = false;
  #hello;
  #onEnd;

  /**
   * @param {Hello} hello
   * @param {(progress: Progress) => void} onProgress
   * @param {(code: number, reason: string) => void} onEnd
   */
  constructor(hello, onProgress, onEnd) {
    this.#hello = hello;
    this.#onEnd = onEnd;
    this.#socket.binaryType = "arraybuffer";
    this.#socket.onopen = () => this.#send(JSON.stringify(hello));
    this.#socket.onclose = ({ code, reason }) => this.#finish(code, reason);
    this.#socket.onmessage = ({ data }) => {
      this.#heardAt = Date.now();
      if (typeof data !== "string") return this.#executor.receive(new Uint8Array(data));
      const message = JSON.parse(data);
      return message.reset ? void this.#reset() : onProgress(message);
    };
  }

  /** @param {number} code */
  end(code) {
    this.#socket.close(code);
    this.#finish(code, "");
  }

  /**
   * @param {number} code
   * @param {string} reason
   */
  #finish(code, reason) {
    if (this.#ended) return;
    this.#ended = true;
    clearInterval(this.#beats);
    this.#executor.close();
    this.#onEnd(code, reason);
  }

  /** @param {string | Uint8Array<ArrayBuffer>} message */
  #send(message) {
    if (document.hidden) this.end(Code.HIDDEN);
    else if (Date.now() - this.#ranAt > FROZEN_MS) this.end(Code.FROZEN);
    else if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(message);
  }

  #beat() {
    this.#send("alive");
    this.#ranAt = Date.now();
    if (this.#ranAt - this.#heardAt > HEAD_SILENT_MS) this.end(Code.TRY_AGAIN);
  }

  /** A new one for each worker, because the last one may still be waiting for a shader that never ends. */
  #newExecutor() {
    /** @type {Executor} */
    const executor = new Executor(navigator.gpu, (frame) => {
      if (executor === this.#executor && !this.#ended) this.#send(frame);
      else executor.close();
    });
    return executor;
  }

  async #reset() {
    this.#executor.close();
    this.#executor = this.#newExecutor();
    // After a lost device, a browser may offer another adapter or none.
    if (JSON.stringify(await describe()) !== JSON.stringify(this.#hello.adapter)) this.end(Code.CHANGED);
  }
}
