// The executor in a browser that the farm has started. farm/runtimes/web/browser_channel.py serves it.

import { Executor } from "./executor.js";

const socket = new WebSocket(new URL("socket", location.href.replace(/^http/, "ws")));
socket.binaryType = "arraybuffer";
const executor = new Executor(navigator.gpu, (frame) => socket.send(frame));
socket.addEventListener("message", ({ data }) => executor.receive(new Uint8Array(data)));
socket.addEventListener("close", () => executor.close());
