// Answers the farm's calls with WebGPU, in a browser or in Node. It plans nothing and judges nothing.
// farm/runtimes/web/device.py is the other end.

import { Device, Failure, describeAdapter } from "./device.js";
import { decodeFrame, encodeFrame } from "./frames.js";

const ADAPTER_TRIES = 5;
// On a driver that it cannot start, Chromium never answers.
const ADAPTER_WAIT_MS = 30_000;

export class Executor {
  /** @type {Device | null} */
  #device = null;
  /** The first failure of a call that wanted no answer. The next answer reports it. @type {unknown} */
  #failure = null;
  #queue = Promise.resolve();
  #gpu;
  #send;

  /**
   * @param {GPU | undefined} gpu
   * @param {(frame: Uint8Array<ArrayBuffer>) => void} send
   */
  constructor(gpu, send) {
    this.#gpu = gpu;
    this.#send = send;
  }

  /**
   * Calls are carried out in the order of their arrival.
   * @param {Uint8Array<ArrayBuffer>} frame
   */
  receive(frame) {
    this.#queue = this.#queue.then(() => this.#answer(frame));
  }

  close() {
    this.#device?.close();
    this.#device = null;
  }

  /** What the adapter says of itself, or null if there is none. */
  async describe() {
    const adapter = await this.#adapter();
    return adapter && describeAdapter(adapter);
  }

  /** @param {Uint8Array<ArrayBuffer>} frame */
  async #answer(frame) {
    const { header, payload } = decodeFrame(frame);
    let value = null;
    try {
      value = await this.#call(header.call, header, payload);
    } catch (error) {
      this.#failure ??= error;
    }
    if (header.id === undefined) return;
    const failure = this.#device?.loss ?? this.#failure;
    this.#failure = null;
    if (failure) {
      const known = failure instanceof Failure ? failure : new Failure("error", String(failure));
      const error = { kind: known.kind, message: known.message.slice(0, 2000), line: known.line };
      this.#send(encodeFrame({ id: header.id, error }));
    } else if (value instanceof Uint8Array) {
      this.#send(encodeFrame({ id: header.id }, value));
    } else {
      this.#send(encodeFrame({ id: header.id, value }));
    }
  }

  /**
   * @param {string} name
   * @param {object} fields
   * @param {Uint8Array<ArrayBuffer>} payload
   * @returns {Promise<unknown>}
   */
  async #call(name, fields, payload) {
    if (name === "describe") return this.describe();
    if (name === "open") return this.#open();
    if (!this.#device) throw new Failure("lost", "no device is open");
    return Reflect.get(this.#device, name).call(this.#device, fields, payload);
  }

  async #open() {
    this.close();
    this.#failure = null;
    const adapter = await this.#adapter();
    if (!adapter) return null;
    const description = describeAdapter(adapter);
    this.#device = await Device.open(adapter);
    return description;
  }

  async #adapter() {
    // A browser that has just started may not have found its adapters yet.
    for (let tries = 1; ; tries++) {
      const request = this.#gpu?.requestAdapter({ powerPreference: "high-performance" });
      const adapter = await Promise.race([request, pause(ADAPTER_WAIT_MS)]);
      if (adapter !== null || tries === ADAPTER_TRIES) return adapter ?? null;
      await pause(50 * tries);
    }
  }
}

/**
 * @param {number} milliseconds
 * @returns {Promise<undefined>}
 */
function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
