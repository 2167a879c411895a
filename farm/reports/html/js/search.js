// Which cases a search finds.

const GLOB_PART = /\[!?[^\]]+\]|./gsu;

/**
 * Every word must match, in any letter case: as a part of the name, or as a glob for the whole case or operator.
 * @param {string} search
 * @returns {(row: {op: string, case: string}) => boolean}
 */
export function searcher(search) {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const globs = words.map(globPattern);
  return (row) => {
    const names = [row.op.toLowerCase(), row.case.toLowerCase()];
    return words.every((word, index) => names.some((name) => name.includes(word) || globs[index]?.test(name)));
  };
}

/** @param {string} glob With *, ? and [], as `--case` takes it. Gives null if it has a range that runs backwards. */
function globPattern(glob) {
  const pieces = [""];
  for (const [part] of glob.matchAll(GLOB_PART)) {
    if (part === "*") pieces.push("");
    else pieces[pieces.length - 1] += partPattern(part);
  }
  const first = pieces.shift();
  const last = pieces.length ? `.*${pieces.pop()}` : "";
  // A lookahead is never tried again, so many stars cannot make the search slow.
  const middle = pieces.map((piece, index) => `(?=(?<p${index}>.*?${piece}))\\k<p${index}>`).join("");
  try {
    return new RegExp(`^${first}${middle}${last}$`, "su");
  } catch {
    return null;
  }
}

/** @param {string} part One character, or a set in brackets. */
function partPattern(part) {
  if (part === "?") return ".";
  if (part.startsWith("[") && part.length > 1) return part.replace(/[\\^]/g, "\\$&").replace("[!", "[^");
  return part.replace(/[\\^$.+()[\]{}|]/, "\\$&");
}
