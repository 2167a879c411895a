// The executor in Node, with Dawn. Arguments: the port to call, Dawn's module, and Dawn's options.

import { once } from "node:events";
import { connect } from "node:net";
import { pathToFileURL } from "node:url";

import { Executor } from "./executor.js";

const [port, module, ...options] = process.argv.slice(2);
const { create, globals } = await import(pathToFileURL(module).href);
// The process aborts if what `create` returns is ever collected.
const { gpu } = Object.assign(globalThis, globals, { gpu: create(options) });

const socket = connect({ port: Number(port), host: "127.0.0.1", noDelay: true });
// Dawn may crash in its own clean-up, and has nothing to save.
socket.on("close", () => process.kill(process.pid, "SIGKILL"));
await once(socket, "connect");

/** @param {Uint8Array} frame */
function send(frame) {
  const length = Buffer.alloc(4);
  length.writeUInt32LE(frame.length);
  socket.cork();
  socket.write(length);
  socket.write(frame);
  socket.uncork();
}

const executor = new Executor(gpu, send);
let wanted = new Uint8Array(4);
let filled = 0;
let isLength = true;
socket.on("data", (/** @type {Buffer} */ chunk) => {
  for (let taken = 0; taken < chunk.length; ) {
    const copied = chunk.copy(wanted, filled, taken);
    taken += copied;
    filled += copied;
    if (filled < wanted.length) continue;
    if (!isLength) executor.receive(wanted);
    wanted = new Uint8Array(isLength ? new DataView(wanted.buffer).getUint32(0, true) : 4);
    [filled, isLength] = [0, !isLength];
  }
});
send(Buffer.from(process.env.FARM_EXECUTOR_SECRET ?? ""));
