// Values as a person reads them.

/** @param {string} path */
export const fileName = (path) => path.slice(path.lastIndexOf("/") + 1);

/** @param {string} text */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Remedies that the page has a control for. @type {[RegExp, string][]} */
const IN_THE_PAGE_S_WORDS = [
  [/give --budget (\d+)m or more/, "give it $1 minutes or more"],
  [/give more questions, about more passages, or a larger --budget/, "add more documents, or give it more minutes"],
  [/give a larger --budget/, "give it more minutes"],
  [/`ragwell improve` trains/, "a new run trains"],
  [/`ragwell collections let-in [^`]*`/, "ticking “Learn from it” under Documents"],
  [/add documents with `ragwell add PATH`/, "add some under Documents"],
  [/with `ragwell data review`/, "under Review"],
  [/^answer \w+ is a correction; .*/, "this answer is a person's correction; use Correct it to give a better one"],
];
/** Settings, commands, flags, routes and variables, which are of no use to somebody who has only the page. */
const FOR_A_TERMINAL = [
  /`(?:(?:\w+_)+(?:tokens|seconds|mb|rate|language|encoder|confidence|threshold))`/,
  /`(?:serve|parsing|train|retrieval|cluster|chunks|batch|answer)\.(?!pdf|doc|txt|md|xls|ppt|csv)\w+`/,
  /`(?:sft|context|dapo|cream|vision)\.(?!pdf|doc|txt|md|xls|ppt|csv)\w+`/,
  /(?<!(?:key|collection|file) )`(?:model|embedder|reranker|reader|entailment|writer|drafter)`/,
  /(?<!(?:key|collection|file) )`(?:device|language|sft|tesseract)`/,
  /`(?:ragwell|ulimit) |(?:^|[\s`])--[a-z]|install the package/,
  /\s\/(?:api|v1|openapi)\b|\b(?:HF|RAGWELL|OLLAMA)_[A-Z]/,
];

/** @param {string} words */
const isForATerminal = (words) => FOR_A_TERMINAL.some((pattern) => pattern.test(words));

/** @param {string} clause */
function withoutTheTerminal(clause) {
  const pieces = clause.split(/(?=, (?:or|and|because|since) |: )/).filter((piece) => !isForATerminal(piece));
  return pieces.join("").replace(/^(, \w+|:) /, "");
}

/**
 * The daemon words a message as a cause and then its remedies. This keeps those that a person can follow here.
 * @param {string} message @param {boolean} [needsRemedy]
 */
export function forThePage(message, needsRemedy = true) {
  const reworded = IN_THE_PAGE_S_WORDS.reduce((text, [terminal, page]) => text.replace(terminal, page), message);
  const [cause, ...remedies] = reworded.split("; ").map(withoutTheTerminal);
  const kept = remedies.filter(Boolean);
  const lacksRemedy = needsRemedy && !kept.length && isForATerminal(reworded);
  const clauses =
    [cause || "a setting stands in the way", ...kept, lacksRemedy && "whoever looks after ragwell can help"];
  return capitalised(clauses.filter(Boolean).join("; ").replace(/`([^`]*)`/g, "“$1”"));
}

/** @param {unknown} error */
export const explained = (error) => (error instanceof Error ? error.message : String(error));

/** @param {string[]} names */
export const listed = (names) => new Intl.ListFormat("en-GB").format(names);

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @param {(string | false | null | undefined)[]} facts */
export const joined = (...facts) => facts.filter(Boolean).join(" · ");

/** @param {number} unixSeconds */
export function moment(unixSeconds) {
  return new Date(unixSeconds * 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 90) return counted(Math.ceil(seconds), "second");
  return seconds < 5400 ? `${Math.round(seconds / 60)} minutes` : `${(seconds / 3600).toFixed(1)} hours`;
}
