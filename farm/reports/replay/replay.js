// Runs the page's plan and checks its outputs, by the rules of the bundle's run.py.

import { Device, Failure, describeAdapter } from "../../runtimes/web/js/device.js";

/**
 * @typedef {number[]} Packed The numbers of the page's pieces that hold an array.
 * @typedef {{role: string, stored: keyof typeof ARRAYS, shape: number[], bytes: number}} Spec
 * @typedef {{buffer: string, offset: number, size: number, writable: boolean}} View
 * @typedef {{wgsl: string, code: string, grid: [number, number, number], views: View[], fixed: number[][],
 *   entry_point: string, overrides: Record<string, number>,
 *   slots: import("../../runtimes/web/js/device.js").Slot[]}} Step
 * @typedef {{rounded: Packed, exact?: Packed, bounds?: Packed}} Output
 * @typedef {{name: string, inputs: Record<string, Packed>, outputs: Record<string, Output>}} Check
 * @typedef {{guard_bytes: number, launches: number, exposed_inputs: string[],
 *   buffers: Record<string, Spec>, steps: Step[], checks: Check[]}} Plan
 */

// Memory that the shaders should overwrite, or leave alone, starts as NaN and then as a huge negative number.
const POISONS = [0x7fdb7fdb, 0xfb5afb5a];
const ARRAYS = {
  float32: Float32Array,
  float16: Uint16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  int16: Int16Array,
  int8: Int8Array,
  uint8: Uint8Array,
};
const FEATURE_OF_EXTENSION = {
  f16: "shader-f16",
  subgroups: "subgroups",
  chromium_experimental_subgroup_matrix: "chromium-experimental-subgroup-matrix",
};

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @type {Plan} */
const plan = JSON.parse(byId("plan").textContent ?? "");
// A buffer's id is its place in this list. The ids of the pipelines and of the pass follow.
const names = Object.keys(plan.buffers);
const passId = names.length + plan.steps.length;
/** @type {Map<Packed, ArrayBuffer>} */
const unpacked = new Map();

/** @param {Packed} packed */
function unpack(packed) {
  let content = unpacked.get(packed);
  if (!content) {
    const texts = packed.map((number) => atob(byId(`piece${number}`).textContent ?? ""));
    const bytes = new Uint8Array(texts.reduce((sum, text) => sum + text.length, 0));
    let end = 0;
    for (const text of texts) for (let at = 0; at < text.length; at++) bytes[end++] = text.charCodeAt(at);
    unpacked.set(packed, (content = bytes.buffer));
  }
  return content;
}

/** @param {number} bits */
function fromHalf(bits) {
  const [sign, exponent, fraction] = [bits >> 15 ? -1 : 1, (bits >> 10) & 31, bits & 1023];
  if (exponent === 31) return fraction ? NaN : sign * Infinity;
  return sign * (exponent ? (1024 + fraction) * 2 ** (exponent - 25) : fraction * 2 ** -24);
}

/**
 * @param {Spec["stored"]} dtype
 * @param {ArrayBuffer} content
 */
function elements(dtype, content) {
  const values = new ARRAYS[dtype](content);
  const bits = new [Uint8Array, Uint16Array, Uint32Array][values.BYTES_PER_ELEMENT >> 1](content);
  return { bits, values: dtype === "float16" ? new Float32Array(bits).map(fromHalf) : values };
}

/**
 * @param {string} name
 * @param {ArrayBuffer} content
 * @param {Output} output
 * @param {number} poison
 */
function wrongElement(name, content, output, poison) {
  const { stored: dtype, shape } = plan.buffers[name];
  const [actual, rounded] = [elements(dtype, content), elements(dtype, unpack(output.rounded))];
  const wanted = output.exact ? new Float64Array(unpack(output.exact)) : rounded.values;
  const bounds = output.bounds && new Float64Array(unpack(output.bounds));
  // Any byte may be a right answer.
  const unwritten = actual.bits.BYTES_PER_ELEMENT === 2 ? poison & 0xffff : poison;
  let [first, count] = [0, 0];
  actual.values.forEach((value, at) => {
    if (actual.bits[at] === rounded.bits[at]) return;
    if (bounds && actual.bits[at] !== unwritten) {
      if (Math.abs(value - wanted[at]) <= bounds[at] && Number.isFinite(bounds[at])) return;
      if (value === rounded.values[at] || (Number.isNaN(value) && Number.isNaN(wanted[at]))) return;
    }
    if (count++ === 0) first = at;
  });
  if (!count) return null;
  const index = shape.map((length, axis) => Math.floor(first / product(shape.slice(axis + 1))) % length);
  const [expected, got] = [wanted[first], actual.values[first]].map((each) => (Object.is(each, -0) ? "-0" : each));
  return `${name}[${index.join(", ")}]: expected ${expected}, got ${got}; ${count} of ${wanted.length} elements differ`;
}

/** @param {number[]} lengths */
function product(lengths) {
  return lengths.reduce((all, length) => all * length, 1);
}

/** @param {Spec} spec */
function tensorBytes(spec) {
  return product(spec.shape) * ARRAYS[spec.stored].BYTES_PER_ELEMENT;
}

/**
 * @param {Device} device
 * @param {string} name
 * @param {number} poison
 * @param {ArrayBuffer} [values]
 */
function refill(device, name, poison, values = new ArrayBuffer(0)) {
  const content = new Uint8Array(new Uint32Array((plan.guard_bytes + plan.buffers[name].bytes) / 4).fill(poison).buffer);
  content.set(new Uint8Array(values), plan.guard_bytes);
  device.write({ buffer: names.indexOf(name), offset: 0 }, content);
}

/**
 * @param {Device} device
 * @param {string} name
 * @param {Output | undefined} output
 * @param {number} poison
 */
async function inspect(device, name, output, poison) {
  const [spec, guard] = [plan.buffers[name], plan.guard_bytes];
  const { buffer: raw } = await device.read({ buffer: names.indexOf(name), offset: 0, size: guard + spec.bytes });
  const end = guard + tensorBytes(spec);
  const wrong = output && wrongElement(name, raw.slice(guard, end), output, poison);
  const guards = [...new Uint32Array(raw, 0, guard / 4), ...new Uint32Array(raw, Math.ceil(end / 4) * 4)];
  return wrong ?? (guards.every((word) => word === poison) ? null : `${name} was written outside its bounds`);
}

/**
 * Launches more than once, since a kernel may be right only the first time.
 * @param {Device} device
 * @param {Check} check
 * @param {number} poison
 */
async function findFault(device, check, poison) {
  const specs = Object.entries(plan.buffers);
  for (const [name, { role }] of specs) {
    if (role !== "state") refill(device, name, poison, role === "inputs" ? unpack(check.inputs[name]) : undefined);
  }
  for (let launch = 1; launch <= plan.launches; launch++) {
    device.submit({ commands: [passId] });
    for (const name of plan.exposed_inputs) {
      const now = await device.read({ buffer: names.indexOf(name), offset: plan.guard_bytes, size: plan.buffers[name].bytes });
      const changed = new Uint8Array(unpack(check.inputs[name])).some((byte, at) => byte !== now[at]);
      if (changed) return `the input ${name} was changed (launch ${launch})`;
    }
    for (const [name, { role }] of specs.filter(([, spec]) => spec.role !== "inputs")) {
      const output = role === "outputs" ? check.outputs[name] : undefined;
      const fault = await inspect(device, name, output, role === "state" ? POISONS[0] : poison);
      if (fault) return `${fault} (launch ${launch})`;
      // The second launch finds what the first left in scratch.
      if (role === "outputs" || (role === "scratch" && launch > 1)) refill(device, name, poison);
    }
  }
  return null;
}

/**
 * Gives the compiler's error, if there is one.
 * @param {Device} device
 */
async function load(device) {
  const steps = [];
  for (const [number, { wgsl, code, grid, views, fixed, slots, entry_point, overrides }] of plan.steps.entries()) {
    const pipeline = names.length + number;
    try {
      await device.compile({ pipeline, wgsl: code, entryPoint: entry_point, constants: overrides, slots });
    } catch (error) {
      if (!(error instanceof Failure) || error.kind !== "shader") throw error;
      // The shader was planned for the limits of the adapter that it was measured on.
      if (!error.line && error.message.includes("maximum allowed")) {
        throw new Error(`${wgsl} is beyond the limits of this browser's adapter\n${error.message}`, { cause: error });
      }
      const place = error.line ? `${wgsl}:${error.line}: ${code.split("\n")[error.line - 1]?.trim()}` : wgsl;
      return `DOES NOT COMPILE: ${place}\n${error.message.replaceAll(" note at line ", "\nnote at line ")}`;
    }
    const places = views.map(({ buffer, offset, size }) => [names.indexOf(buffer), plan.guard_bytes + offset, size]);
    steps.push({ pipeline, views: places, fixed, grid });
  }
  for (const [buffer, [name, spec]] of Object.entries(plan.buffers).entries()) {
    await device.allocate({ buffer, size: plan.guard_bytes + spec.bytes });
    // State starts as zero, and belongs to the shaders from then on.
    if (spec.role === "state") refill(device, name, POISONS[0], new ArrayBuffer(tensorBytes(spec)));
  }
  device.bind({ pass: passId, steps });
  return null;
}

/** Gives the fault, if there is one. */
async function replay() {
  const ask = () => navigator.gpu?.requestAdapter({ powerPreference: "high-performance" });
  // A browser that has just started may not have found its adapters yet.
  const adapter = (await ask()) ?? (await new Promise((resolve) => setTimeout(resolve, 500)).then(ask));
  if (!adapter) throw new Error("this browser offers no WebGPU adapter");
  const { vendor, architecture, description, agent } = describeAdapter(adapter);
  byId("adapter").textContent = [vendor, architecture, description, agent].filter(Boolean).join(", ");
  for (const [extension, feature] of Object.entries(FEATURE_OF_EXTENSION)) {
    const needed = plan.steps.some(({ code }) => code.includes(`enable ${extension};`));
    if (needed && !adapter.features.has(feature)) throw new Error(`this browser's adapter lacks ${feature}`);
  }
  const device = await Device.open(adapter);
  const refusal = await load(device);
  if (refusal) return refusal;
  for (const check of plan.checks) {
    for (const poison of POISONS) {
      const fault = await findFault(device, check, poison);
      if (fault) return `WRONG with ${check.name}: ${fault}`;
    }
    unpacked.clear();
  }
  return null;
}

const outcome = await replay().then(
  (fault) => ({ className: fault ? "fault" : "ok", textContent: fault ?? "OK: every output is right." }),
  (error) => ({ className: "unable", textContent: `COULD NOT RUN: ${error.message}` }),
);
Object.assign(byId("outcome"), outcome);
