// The page of a guest, farm/head/pages/guest.html.

import { Code, GuestLink, describe } from "./guest-link.js";

const LONGEST_PAUSE_MS = 10_000;
const NO_ADAPTER =
  "This browser has WebGPU but offers no GPU for it. Check that hardware acceleration is on, or restart the browser.";

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const nameField = /** @type {HTMLInputElement} */ (element("name"));
const bar = /** @type {HTMLProgressElement} */ (element("progress"));

// Browsers never send a link's fragment, so the secret is in no request's address and no log.
const secret = location.hash.slice(1);
let key = "";
let started = false;
/** @type {GuestLink | null} */
let link = null;
/** @type {WakeLockSentinel | undefined} */
let wakeLock;
let failures = 0;
/** How many results there were when it last had nothing to do. @type {number | null} */
let doneBefore = null;

/**
 * @param {string} text
 * @param {boolean} [isProblem]
 */
function say(text, isProblem = false) {
  const message = element("message");
  if (message.textContent !== text) message.textContent = text;
  message.classList.toggle("problem", isProblem);
}

/** @param {string} clause */
function sentence(clause) {
  return `${clause.charAt(0).toUpperCase()}${clause.slice(1)}.`;
}

/** @param {boolean} value */
function setStarted(value) {
  started = value;
  // A reload carries on. A new tab asks for the click again.
  sessionStorage.setItem("farm-started", value ? secret : "");
  element("about").hidden = element("join").hidden = value;
  element("running").hidden = !value;
  if (!value) void wakeLock?.release();
}

async function keepAwake() {
  try {
    if (!wakeLock || wakeLock.released) wakeLock = await navigator.wakeLock.request("screen");
    if (!started) await wakeLock.release();
  } catch {
    // A device that is saving power refuses. The tab then pauses when its screen goes off.
  }
}

async function connect() {
  const wanted = () => started && !link && !document.hidden;
  if (!wanted()) return;
  void keepAwake();
  const adapter = await describe();
  if (!wanted()) return;
  if (!adapter) return tryAgain(NO_ADAPTER);
  const hello = { secret, key, name: nameField.value, scripts: document.body.dataset.scripts ?? "", adapter };
  link = new GuestLink(hello, showProgress, linkEnded);
}

/** @param {string} cause */
function tryAgain(cause) {
  say(`${cause} Trying again…`, true);
  setTimeout(() => void connect(), Math.min(500 * 2 ** failures++, LONGEST_PAUSE_MS));
}

/**
 * @param {number} code
 * @param {string} reason
 */
function linkEnded(code, reason) {
  link = null;
  if (code === Code.OUTDATED) {
    location.reload();
  } else if (code === Code.DISMISSED) {
    setStarted(false);
    say(sentence(reason), true);
  } else if (started) {
    const paused = code === Code.HIDDEN || code === Code.FROZEN;
    tryAgain(paused ? "This tab was paused." : sentence(reason || "the link to the farm was lost"));
  }
}

/** @param {import("./guest-link.js").Progress} progress */
function showProgress({ guest, done, left, results }) {
  failures = 0;
  doneBefore = left ? Math.min(doneBefore ?? done, done) : done;
  const finished = done - doneBefore;
  say(left ? `Running: ${finished} of ${finished + left} jobs done.` : "Connected, and waiting for work.");
  bar.max = finished + left || 1;
  bar.value = finished;
  if (!results) return;
  element("identity").textContent = `The farm knows you as ${guest}.`;
  element("measured").hidden = !results.length;
  element("count").textContent = results.length < done ? `the latest ${results.length} of ${done}` : "";
  element("results").replaceChildren(...results.map(row));
}

/** @param {import("./guest-link.js").Result} result */
function row({ op, case: name, status, reason, median_us, gbps }) {
  /**
   * @param {string} tag
   * @param {string} className
   * @param {string} textContent
   */
  const make = (tag, className, textContent) => Object.assign(document.createElement(tag), { className, textContent });
  /** @param {number} value */
  const figure = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });
  const speed = median_us && `${figure(median_us)} µs, ${figure(gbps ?? 0)} GB/s`;
  const item = document.createElement("li");
  const tone = status === "ok" ? "done" : status === "skipped" ? "" : "failed";
  item.append(make("span", `state ${tone}`, status), ` ${op} ${name}`);
  item.append(make("div", "note", speed || reason || "The output is right."));
  return item;
}

/** Why this browser cannot join, or null. */
async function obstacle() {
  if (!isSecureContext) {
    return "Browsers offer WebGPU only over HTTPS, and this link is plain HTTP. Ask its sender to start the farm with --tls.";
  }
  if (!secret) return "This link is not complete. Open all of it, with the part after the #.";
  try {
    const words = Array.from(crypto.getRandomValues(new Uint8Array(16)), (each) => each.toString(16).padStart(2, "0"));
    key = localStorage.getItem("farm-key") ?? words.join("");
    localStorage.setItem("farm-key", key);
  } catch {
    return "This browser blocks site data, which the page needs to remember which guest it is. Allow it for this site.";
  }
  const answer = await fetch(new URL("terms", import.meta.url), { method: "POST", body: JSON.stringify({ secret, key }) });
  const terms = await answer.json();
  if (!answer.ok) return sentence(terms.error) + (answer.status === 403 ? " Ask its sender for a new link." : "");
  element("terms").textContent = `The invitation ends on ${new Date(terms.expires_at).toLocaleString()}.`;
  if (!navigator.gpu) return "This browser has no WebGPU. Open the link in a recent Chrome, Edge, Safari or Firefox.";
  return (await describe()) ? null : NO_ADAPTER;
}

function start() {
  localStorage.setItem("farm-name", nameField.value);
  setStarted(true);
  say("Connecting…");
  void connect();
}

element("join").addEventListener("submit", (event) => {
  event.preventDefault();
  start();
});
element("stop").addEventListener("click", () => {
  setStarted(false);
  link?.end(Code.STOPPED);
  say("Stopped. Nothing is running, and you can close this tab.");
});
document.addEventListener("visibilitychange", () => (document.hidden ? link?.end(Code.HIDDEN) : void connect()));
document.addEventListener("freeze", () => link?.end(Code.FROZEN));
addEventListener("pagehide", () => link?.end(Code.CLOSED));
// Opening another invitation in this tab changes only the fragment, which loads nothing.
addEventListener("hashchange", () => location.reload());

const problem = await obstacle().catch(() => "The farm does not answer. Reload this page to try again.");
say(problem ?? "", true);
if (!problem) {
  nameField.value = localStorage.getItem("farm-name") ?? "";
  if (sessionStorage.getItem("farm-started") === secret) start();
  else setStarted(false);
}
