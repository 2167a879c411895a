// A frame is a JSON header, after its length in four bytes, and then any raw bytes.

/**
 * @param {object} header
 * @param {Uint8Array} [payload]
 */
export function encodeFrame(header, payload = new Uint8Array()) {
  const text = new TextEncoder().encode(JSON.stringify(header));
  const frame = new Uint8Array(4 + text.length + payload.length);
  new DataView(frame.buffer).setUint32(0, text.length, true);
  frame.set(text, 4);
  frame.set(payload, 4 + text.length);
  return frame;
}

/** @param {Uint8Array<ArrayBuffer>} frame */
export function decodeFrame(frame) {
  const end = 4 + new DataView(frame.buffer, frame.byteOffset).getUint32(0, true);
  return { header: JSON.parse(new TextDecoder().decode(frame.subarray(4, end))), payload: frame.subarray(end) };
}
