import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const here = fileURLToPath(new URL(".", import.meta.url));
// Most of Grafana's dependencies only draw. package.json overrides each of those with a tiny package, to save the download.
const { overrides } = JSON.parse(readFileSync(`${here}package.json`, "utf8"));

// What is imported from them can be read, called and extended while modules load, and does nothing.
const INERT = `
const inert = new Proxy(function () {}, {
  get: (_, key) => (key === Symbol.toPrimitive ? () => "" : key === "__esModule" ? false : inert),
  getPrototypeOf: () => inert,
  apply: () => inert,
  construct: () => inert,
});
module.exports = inert;`;

const leaveOutDrawing = {
  name: "leave-out-drawing",
  setup(builder) {
    const filter = new RegExp(`^(${Object.keys(overrides).join("|")})(/|$)`);
    builder.onResolve({ filter }, () => ({ path: "inert", namespace: "inert" }));
    builder.onLoad({ filter: /^inert$/, namespace: "inert" }, () => ({ contents: INERT }));
  },
};

export async function bundle() {
  const { outputFiles } = await build({
    entryPoints: [`${here}dashboard.js`],
    bundle: true,
    write: false,
    globalName: "window.harness",
    define: { "process.env.NODE_ENV": '"test"' },
    plugins: [leaveOutDrawing],
  });
  return outputFiles[0].text;
}
