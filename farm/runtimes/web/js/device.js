// An open device. Each public method is one call of farm/runtimes/web/device.py, which chooses all the ids.

/**
 * A bound pass by its id, a copy, a fill with a word or with random bits, or commands to repeat.
 * @typedef {number
 *   | {copy: number, to: number, size: number}
 *   | {repeat: Command[], times: number}
 *   | {fill: number, word: number | null, start: number, stop: number}} Command
 * @typedef {{pipeline: GPUComputePipeline, groups: GPUBindGroup[], grid: [number, number, number]}} Dispatch
 * @typedef {{group: number, binding: number, type: GPUBufferBindingType}} Slot
 */

/** @type {string[]} */
const FEATURES = ["shader-f16", "subgroups", "timestamp-query", "chromium-experimental-subgroup-matrix"];
const LIMITS = /** @type {const} */ ([
  "maxBufferSize",
  "maxStorageBufferBindingSize",
  "maxStorageBuffersPerShaderStage",
  "maxComputeInvocationsPerWorkgroup",
  "maxComputeWorkgroupSizeX",
  "maxComputeWorkgroupStorageSize",
  "maxComputeWorkgroupsPerDimension",
]);
const PATTERN_BYTES = 4 << 20;
// Queries are used in rotation, so a stale one is far older than the stamps of the latest submission.
const QUERIES = 1024;
const IS_FIREFOX = /Firefox\//.test(globalThis.navigator?.userAgent ?? "");
const MAX_FIXED = 256;
const POLL_MS = 2;

export class Failure extends Error {
  /**
   * @param {"error" | "lost" | "memory" | "shader"} kind
   * @param {string} message
   * @param {number} [line]
   */
  constructor(kind, message, line) {
    super(message);
    this.kind = kind;
    this.line = line;
  }
}

/** @param {GPUAdapter} adapter */
export function describeAdapter(adapter) {
  // Only Dawn has some of these, and a stock browser leaves most of them empty.
  const info = /** @type {any} */ (adapter.info ?? {});
  const matrices = adapter.features.has("chromium-experimental-subgroup-matrix") ? info.subgroupMatrixConfigs : [];
  return {
    vendor: info.vendor ?? "",
    architecture: info.architecture ?? "",
    device: info.device ?? "",
    description: info.description ?? "",
    driver: info.driver ?? "",
    backend: info.backend ?? "",
    fallback: Boolean(info.isFallbackAdapter),
    features: FEATURES.filter((name) => adapter.features.has(name)),
    limits: Object.fromEntries(LIMITS.map((name) => [name, adapter.limits[name]])),
    matrices: Array.from(matrices ?? [], (/** @type {any} */ each) => ({
      component: each.componentType,
      result: each.resultComponentType,
      m: each.M,
      n: each.N,
      k: each.K,
    })),
    agent: globalThis.navigator?.userAgent ?? "",
    memory_gib: /** @type {any} */ (globalThis.navigator)?.deviceMemory ?? null,
  };
}

export class Device {
  /** @type {Failure | null} */
  loss = null;
  #gpu;
  /** @type {Map<number, GPUBuffer>} */
  #buffers = new Map();
  /** @type {Map<number, {pipeline: GPUComputePipeline, layouts: GPUBindGroupLayout[], slots: Slot[]}>} */
  #pipelines = new Map();
  /** @type {Map<number, Dispatch[]>} */
  #passes = new Map();
  /** @type {Map<number | null, GPUBuffer>} */
  #patterns = new Map();
  /** @type {Map<string, GPUBuffer>} */
  #fixed = new Map();
  /** @type {Map<string, Uint8Array<ArrayBuffer>>} */
  #uploads = new Map();
  /** @type {GPUBuffer | null} */
  #staging = null;
  /** @type {{set: GPUQuerySet, resolved: GPUBuffer} | null} */
  #queries = null;
  #firstQuery = 0;
  #nextQuery = 0;
  #timingSince = 0;
  #timing = false;
  /** @type {Dispatch[] | null} */
  #burst = null;
  #bursting = false;

  /** @param {GPUAdapter} adapter */
  static async open(adapter) {
    const { features, limits } = describeAdapter(adapter);
    const requiredFeatures = /** @type {GPUFeatureName[]} */ (features);
    const requiredLimits = { ...limits, maxComputeWorkgroupSizeY: adapter.limits.maxComputeWorkgroupSizeY };
    return new Device(await adapter.requestDevice({ requiredFeatures, requiredLimits }));
  }

  /** @param {GPUDevice} gpu */
  constructor(gpu) {
    this.#gpu = gpu;
    void gpu.lost.then((info) => (this.loss = new Failure("lost", info.message || info.reason)));
    this.#watchErrors();
  }

  close() {
    this.#burst = null;
    this.#gpu.destroy();
  }

  /** @param {{buffer: number, size: number}} _ */
  async allocate({ buffer, size }) {
    const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
    this.#gpu.pushErrorScope("out-of-memory");
    const made = this.#gpu.createBuffer({ size, usage });
    const error = await this.#gpu.popErrorScope();
    if (error) throw new Failure("memory", error.message);
    this.#buffers.set(buffer, made);
  }

  /** @param {{handle: number}} _ */
  release({ handle }) {
    this.#buffers.get(handle)?.destroy();
    for (const things of [this.#buffers, this.#pipelines, this.#passes]) things.delete(handle);
  }

  /**
   * @param {{pipeline: number, wgsl: string, entryPoint: string, constants: Record<string, number>, slots: Slot[]}} _
   * @returns {Promise<number>} milliseconds
   */
  async compile({ pipeline, wgsl, entryPoint, constants, slots }) {
    const gpu = this.#gpu;
    const started = performance.now();
    gpu.pushErrorScope("validation");
    // An explicit layout keeps the bindings that a shader declares but does not use.
    const layouts = Array.from({ length: 1 + Math.max(0, ...slots.map((slot) => slot.group)) }, (_, number) => {
      const own = slots.filter((slot) => slot.group === number);
      const visibility = GPUShaderStage.COMPUTE;
      return gpu.createBindGroupLayout({ entries: own.map(({ binding, type }) => ({ binding, visibility, buffer: { type } })) });
    });
    const module = gpu.createShaderModule({ code: wgsl });
    const refusal = gpu.popErrorScope();
    try {
      const descriptor = { layout: gpu.createPipelineLayout({ bindGroupLayouts: layouts }) };
      const made = await gpu.createComputePipelineAsync({ ...descriptor, compute: { module, entryPoint, constants } });
      this.#pipelines.set(pipeline, { pipeline: made, layouts, slots });
      return performance.now() - started;
    } catch (error) {
      const { messages } = await module.getCompilationInfo();
      throw shaderFailure(Array.from(messages)) ?? new Failure("shader", (await refusal)?.message ?? String(error));
    }
  }

  /**
   * A step's views, and then the words of its fixed bindings, follow the order of its pipeline's slots.
   * @param {{pass: number, steps: {pipeline: number, views: number[][], fixed: number[][], grid: Dispatch["grid"]}[]}} _
   */
  bind({ pass, steps }) {
    const dispatches = steps.map(({ pipeline: id, views, fixed, grid }) => {
      const { pipeline, layouts, slots } = held(this.#pipelines, id);
      const resources = [
        ...views.map(([buffer, offset, size]) => ({ buffer: held(this.#buffers, buffer), offset, size })),
        ...fixed.map((words) => ({ buffer: this.#fixedBuffer(words) })),
      ];
      const groups = layouts.map((layout, number) => {
        const entries = slots.flatMap(({ group, binding }, at) => (group === number ? [{ binding, resource: resources[at] }] : []));
        return this.#gpu.createBindGroup({ layout, entries });
      });
      return { pipeline, groups, grid };
    });
    this.#passes.set(pass, dispatches);
  }

  /**
   * Bytes that come with a `name` are kept, and from then on the name alone stands for them.
   * @param {{buffer: number, offset: number, name?: string}} _
   * @param {Uint8Array<ArrayBuffer>} payload
   */
  write({ buffer, offset, name }, payload) {
    if (name && payload.length) this.#uploads.set(name, payload);
    this.#gpu.queue.writeBuffer(held(this.#buffers, buffer), offset, name ? held(this.#uploads, name) : payload);
    this.#gpu.queue.submit([]);
  }

  forgetUploads() {
    this.#uploads.clear();
  }

  /** @param {{buffer: number, offset: number, size: number}} _ */
  read({ buffer, offset, size }) {
    return this.#read(held(this.#buffers, buffer), offset, size);
  }

  /** @param {{commands: Command[]}} _ */
  submit({ commands }) {
    this.#gpu.queue.submit([this.#encode((encoder) => this.#record(encoder, commands))]);
  }

  /** @param {{launches: number}} _ */
  async beginTiming({ launches }) {
    this.#timing = true;
    if (this.#nextQuery + 2 * launches > QUERIES) this.#nextQuery = 0;
    this.#firstQuery = this.#nextQuery;
    await this.#idle();
    this.#timingSince = performance.now();
  }

  /** @param {{timed: number, count: number, wait: boolean} & Record<"setup" | "before" | "after" | "between" | "teardown", Command[]>} _ */
  async timeRound({ timed, count, wait, setup, before, after, between, teardown }) {
    const querySet = this.#queryBuffers().set;
    const commands = this.#encode((encoder) => {
      this.#record(encoder, setup);
      for (let launch = 0; launch < count; launch++) {
        if (launch) this.#record(encoder, between);
        this.#record(encoder, before);
        const stamps = { beginningOfPassWriteIndex: this.#nextQuery++, endOfPassWriteIndex: this.#nextQuery++ };
        recordPass(encoder, held(this.#passes, timed), { timestampWrites: { querySet, ...stamps } });
        this.#record(encoder, after);
      }
      this.#record(encoder, teardown);
    });
    this.#gpu.queue.submit([commands]);
    if (wait) await this.#idle();
  }

  /** The nanoseconds that have passed on the wall clock and then the timestamps, each in 64 bits. */
  async endTiming() {
    try {
      // Metal often gives stale stamps if they are resolved before their work has ended.
      await this.#idle();
      const wall = BigInt(Math.ceil((performance.now() - this.#timingSince) * 1e6));
      const [{ set, resolved }, count] = [this.#queryBuffers(), this.#nextQuery - this.#firstQuery];
      this.#gpu.queue.submit([this.#encode((each) => each.resolveQuerySet(set, this.#firstQuery, count, resolved, 0))]);
      const answer = new Uint8Array(8 + 8 * count);
      new DataView(answer.buffer).setBigUint64(0, wall, true);
      answer.set(await this.#read(resolved, 0, 8 * count), 8);
      return answer;
    } finally {
      this.#timing = false;
      void this.#repeatBurst();
    }
  }

  /**
   * @param {{submissions: Command[][][]}} _ each in parts, which are queued together
   * @returns {Promise<number[]>} seconds
   */
  async timeSubmissions({ submissions }) {
    const seconds = [];
    for (const parts of submissions) {
      const recorded = parts.map((part) => this.#encode((encoder) => this.#record(encoder, part)));
      const started = performance.now();
      for (const commands of recorded) this.#gpu.queue.submit([commands]);
      await this.#idle();
      seconds.push((performance.now() - started) / 1000);
    }
    await this.#reportErrors();
    return seconds;
  }

  /** @param {{pass: number | null}} _ */
  keepBusy({ pass }) {
    this.#burst = pass === null ? null : held(this.#passes, pass);
    void this.#repeatBurst();
  }

  async #repeatBurst() {
    if (this.#bursting) return;
    this.#bursting = true;
    try {
      while (this.#burst && !this.#timing && !this.loss) {
        const burst = this.#burst;
        this.#gpu.queue.submit([this.#encode((encoder) => recordPass(encoder, burst))]);
        await this.#idle();
      }
    } catch {
      // A lost device is for the next call to report.
    } finally {
      this.#bursting = false;
    }
  }

  #idle() {
    return this.#promptly(this.#gpu.queue.onSubmittedWorkDone());
  }

  /**
   * Firefox looks for finished work only every 100 ms, and at each submission.
   * @param {Promise<unknown>} work
   */
  #promptly(work) {
    if (!IS_FIREFOX) return work;
    const polling = setInterval(() => this.#gpu.queue.submit([]), POLL_MS);
    return work.finally(() => clearInterval(polling));
  }

  /**
   * @param {GPUBuffer} source
   * @param {number} offset
   * @param {number} size
   */
  async #read(source, offset, size) {
    if (!this.#staging || this.#staging.size < size) {
      this.#staging?.destroy();
      this.#staging = this.#gpu.createBuffer({ size, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
    }
    const staging = this.#staging;
    this.#gpu.queue.submit([this.#encode((encoder) => encoder.copyBufferToBuffer(source, offset, staging, 0, size))]);
    const mapping = this.#promptly(staging.mapAsync(GPUMapMode.READ, 0, size));
    const [mapped, checked] = await Promise.allSettled([mapping, this.#reportErrors()]);
    if (mapped.status === "rejected") throw new Failure("lost", String(mapped.reason));
    const content = new Uint8Array(staging.getMappedRange(0, size).slice(0));
    staging.unmap();
    if (checked.status === "rejected") throw checked.reason;
    return content;
  }

  #watchErrors() {
    this.#gpu.pushErrorScope("out-of-memory");
    this.#gpu.pushErrorScope("validation");
  }

  /** WebGPU drops a whole submission that has a mistake in it, so no bytes or times leave without this check. */
  async #reportErrors() {
    const scopes = [this.#gpu.popErrorScope(), this.#gpu.popErrorScope()];
    this.#watchErrors();
    const [invalid, exhausted] = await Promise.all(scopes);
    if (exhausted) throw new Failure("memory", exhausted.message);
    if (invalid) throw new Failure("error", invalid.message);
  }

  /** @param {(encoder: GPUCommandEncoder) => void} record */
  #encode(record) {
    const encoder = this.#gpu.createCommandEncoder();
    record(encoder);
    return encoder.finish();
  }

  /**
   * @param {GPUCommandEncoder} encoder
   * @param {Command[]} commands
   */
  #record(encoder, commands) {
    for (const command of commands) {
      if (typeof command === "number") {
        recordPass(encoder, held(this.#passes, command));
      } else if ("repeat" in command) {
        for (let turn = 0; turn < command.times; turn++) this.#record(encoder, command.repeat);
      } else if ("copy" in command) {
        encoder.copyBufferToBuffer(held(this.#buffers, command.copy), 0, held(this.#buffers, command.to), 0, command.size);
      } else {
        const [pattern, sink] = [this.#pattern(command.word), held(this.#buffers, command.fill)];
        for (let start = command.start; start < command.stop; start += PATTERN_BYTES) {
          encoder.copyBufferToBuffer(pattern, 0, sink, start, Math.min(PATTERN_BYTES, command.stop - start));
        }
      }
    }
  }

  /**
   * WebGPU can fill a buffer only with zeros, so other words are copied from this.
   * @param {number | null} word
   */
  #pattern(word) {
    if (!this.#patterns.has(word)) {
      const words = new Uint32Array(PATTERN_BYTES / 4).map(() => word ?? Math.random() * 2 ** 32);
      const usage = GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
      const buffer = this.#gpu.createBuffer({ size: PATTERN_BYTES, usage });
      this.#gpu.queue.writeBuffer(buffer, 0, words);
      this.#patterns.set(word, buffer);
    }
    return held(this.#patterns, word);
  }

  /** @param {number[]} words */
  #fixedBuffer(words) {
    const key = words.join();
    if (!this.#fixed.has(key)) {
      if (this.#fixed.size === MAX_FIXED) this.#fixed.clear();
      const usage = GPUBufferUsage.UNIFORM | GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_DST;
      const buffer = this.#gpu.createBuffer({ size: 4 * words.length, usage });
      this.#gpu.queue.writeBuffer(buffer, 0, new Uint32Array(words));
      this.#fixed.set(key, buffer);
    }
    return held(this.#fixed, key);
  }

  #queryBuffers() {
    const usage = GPUBufferUsage.QUERY_RESOLVE | GPUBufferUsage.COPY_SRC;
    return (this.#queries ??= {
      set: this.#gpu.createQuerySet({ type: "timestamp", count: QUERIES }),
      resolved: this.#gpu.createBuffer({ size: 8 * QUERIES, usage }),
    });
  }
}

/**
 * The first error, and the notes that follow it, which often hold the cause.
 * @param {GPUCompilationMessage[]} messages
 */
function shaderFailure(messages) {
  const start = messages.findIndex((each) => each.type === "error");
  if (start < 0) return null;
  const [first, ...rest] = messages.slice(start);
  const end = rest.findIndex((each) => each.type !== "info");
  const notes = rest.slice(0, end < 0 ? undefined : end).map((each) => ` note at line ${each.lineNum}: ${each.message}`);
  return new Failure("shader", first.message + notes.join(""), first.lineNum);
}

/**
 * @param {GPUCommandEncoder} encoder
 * @param {Dispatch[]} dispatches
 * @param {GPUComputePassDescriptor} [descriptor]
 */
function recordPass(encoder, dispatches, descriptor = {}) {
  const pass = encoder.beginComputePass(descriptor);
  for (const { pipeline, groups, grid } of dispatches) {
    pass.setPipeline(pipeline);
    for (const [number, group] of groups.entries()) pass.setBindGroup(number, group);
    pass.dispatchWorkgroups(...grid);
  }
  pass.end();
}

/**
 * @template K, V
 * @param {Map<K, V>} things
 * @param {K} key
 */
function held(things, key) {
  const thing = things.get(key);
  if (thing === undefined) throw new Failure("error", `the executor holds nothing under ${String(key)}`);
  return thing;
}
