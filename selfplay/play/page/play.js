// Draws what the server says of this tab's session. Every text goes in as textContent.

const MOST_RATED = 7;
const MOST_VALUED_CELLS = 16;
const MOST_LATEST = 8;
const MOST_FIXED_BUTTONS = 12;
const LOCK_WAIT_MS = 500;
// Each position stays this long, so that it can be followed and a second click makes no move.
const PAUSE_MS = 450;
const CHANCE = -1;

const $ = (selector) => document.querySelector(selector);
const percent = (share) => `${(100 * share).toFixed(share > 0 && share < 0.01 ? 1 : 0)}%`;
const signed = (value) =>
  value.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2, signDisplay: "exceptZero" });
const isBusy = () => $("main").ariaBusy === "true";

let session;
let state;

function element(tag, className = "", ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function svg(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, value));
  made.append(...children);
  return made;
}

function setText(selector, text) {
  Object.assign($(selector), { textContent: text, hidden: !text });
}

function dot(seat) {
  const made = element("span", "dot");
  made.style.background = state.seats[seat].colour;
  return made;
}

const FIGURES = {
  Box: ({ x, y, width, height, radius, fill, outline }) =>
    svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: radius, fill, stroke: outline ?? "none" }),
  Polygon: ({ points, fill }) => svg("polygon", { points: points.join(" "), fill }),
  // Browsers lay out very small fonts badly, so a label is set large and then scaled.
  Label: ({ x, y, text, size, fill }) =>
    svg("text", { transform: `translate(${x} ${y}) scale(${size / 100})`, fill }, text),
};

// A button is never `disabled`, which would take the keyboard's focus from it.
function moveButton(className, key, action) {
  const isLegal = state.choices.some(([legal]) => legal === action);
  const button = element("button", className);
  button.dataset.key = key;
  Object.assign(button, { ariaDisabled: String(!isLegal), tabIndex: isLegal ? 0 : -1 });
  button.onclick = (event) => isLegal && isDeliberate(event) && send("play", { action });
  return button;
}

// The second click of a double click is not, even if the page is ready again by then.
function isDeliberate(event) {
  return event.detail !== 2;
}

function ratingLines({ share, visits, value }) {
  const lines = [element("b", "", visits === null ? percent(share) : String(visits))];
  return value === null ? lines : [...lines, element("span", "", signed(value))];
}

function drawBoard(board, before, rated) {
  const played = state.moves.filter(({ seat }) => seat !== CHANCE).map(({ action, name }) => [action, name]);
  const [legal, names] = [new Map(state.choices), new Map([...played, ...state.choices])];
  const best = [...rated.values()].slice(0, MOST_VALUED_CELLS);
  const cells = board.cells.map((cell, at) => {
    const button = moveButton("cell", `cell ${at}`, cell.action);
    const [left, top, width, height] = cell.box.map(
      (length, axis) => `${(100 * length) / (axis % 2 ? board.height : board.width)}%`,
    );
    Object.assign(button.style, { left, top, width, height });
    button.ariaLabel = `${cell.where}: ${cell.holds}`;
    button.title = names.get(cell.action) ?? "";
    button.classList.toggle("changed", Boolean(before) && before[at] !== cell.holds);
    if (!cell.stands_for_action) return Object.assign(button, { tabIndex: -1 });
    button.classList.toggle("open", legal.has(cell.action) && cell.holds === "empty");
    if (cell.is_named && /^.{1,4}$/.test(button.title)) button.append(element("span", "name", button.title));
    const rating = rated.get(cell.action);
    if (rating?.share >= 0.005 || (best.includes(rating) && rating.value !== null)) {
      button.append(element("span", "rating", ...ratingLines(rating)));
      button.style.setProperty("--share", rating.share / best[0].share);
    }
    return button;
  });
  const figures = board.figures.map((figure) => FIGURES[figure.kind](figure));
  const viewBox = `0 0 ${board.width} ${board.height}`;
  $("#board").style.setProperty("--across", board.width);
  $("#board").style.setProperty("--down", board.height);
  $("#board").replaceChildren(svg("svg", { viewBox, "aria-hidden": true }, ...figures), ...cells);
}

// What the cells held just after the person's own last move, so that the replies can be marked.
let baseline;

function drawFrame(rated) {
  const { board, picture, text, caption } = state.frame;
  $("#board").hidden = !board;
  $("#picture").hidden = !picture;
  if (picture) $("#picture").src = picture;
  setText("#text", text);
  // Text of several lines may be a board, which wrapping would make false.
  $("#text").classList.toggle("wraps", text?.split("\n").length < 3);
  setText("#caption", caption);
  if (!board) return;
  const held = board.cells.map(({ holds }) => holds);
  if (baseline?.version !== state.version || baseline.held.length !== held.length) {
    baseline = { version: state.version, held };
  }
  drawBoard(board, baseline.held, rated);
}

function drawChoices(rated) {
  const buttons = state.buttons.map(([action, name]) => {
    const button = moveButton(name ? "" : "unnamed", `action ${action}`, action);
    button.append(name);
    if (rated.has(action)) button.append(element("small", "", ...ratingLines(rated.get(action))));
    return button;
  });
  $("#choices").classList.toggle("many", buttons.length > MOST_FIXED_BUTTONS);
  // Once there have been many, the board leaves room for them, and so never changes its size.
  if (buttons.length > MOST_FIXED_BUTTONS) $("#table").classList.add("crowded");
  $("#choices").replaceChildren(...buttons);
}

function drawAdvice() {
  const { advice } = state;
  $("#advice").hidden = !advice;
  if (!advice) return;
  const ratings = advice.ratings.slice(0, MOST_RATED);
  const hasValues = ratings.some(({ value }) => value !== null);
  const hasVisits = ratings.some(({ visits }) => visits !== null);
  const row = (tag, ...cells) =>
    element("tr", "", ...cells.slice(0, hasValues ? 3 : 2).map((cell) => element(tag, "", cell)));
  const rows = ratings.map(({ name, share, visits, value }) => {
    const bar = element("span", "bar", hasVisits ? String(visits) : percent(share));
    bar.style.setProperty("--share", share);
    return row("td", name, bar, value === null ? "" : signed(value));
  });
  setText("#remark", advice.remark);
  setText("#value", advice.value === null ? "" : `Value of the position: ${signed(advice.value)}`);
  $("#advice table").hidden = !rows.length;
  $("#advice thead").replaceChildren(row("th", "Move", hasVisits ? "Visits" : "Probability", "Value"));
  $("#advice tbody").replaceChildren(...rows);
}

function moveItem({ seat, name }, saysWho) {
  if (seat === CHANCE) return element("li", "chance", name);
  const who = state.seats[seat].name;
  return Object.assign(element("li", "", dot(seat), saysWho ? `${who}: ${name}` : name), { title: who });
}

function drawMoves() {
  const { moves } = state;
  const latest = moves.slice(moves.findLastIndex(({ seat }) => seat === state.seat) + 1);
  $("#latest").replaceChildren(...latest.slice(-MOST_LATEST).map((move) => moveItem(move, true)));
  $("#latest").scrollLeft = $("#latest").scrollWidth;
  $("#history").hidden = !moves.length;
  $("#moves").replaceChildren(...moves.map((move) => moveItem(move, false)));
  $("#moves").scrollTop = $("#moves").scrollHeight;
}

function statusText() {
  if (state.verdict) return state.verdict;
  if (state.waits_for) return `${state.waits_for} is thinking…`;
  if (state.choices.length === 1) return `Your only move: ${state.choices[0][1]}`;
  return state.choices.length ? "Your move" : "This game has stopped";
}

function drawStatus(text) {
  const you = element("small", "", dot(state.seat), `You are ${state.seats[state.seat].name}`);
  $("#status").replaceChildren(element("strong", "", text), you);
}

// The move that last had the keyboard's focus. Its button is made anew with each position.
let focusedKey;

function restoreFocus() {
  if (!focusedKey || document.activeElement !== document.body) return;
  const buttons = [...document.querySelectorAll("[data-key]")];
  const same = buttons.find(({ dataset }) => dataset.key === focusedKey);
  const next = state.verdict ? $("#new") : buttons.find(({ tabIndex }) => tabIndex === 0);
  (same ?? next)?.focus({ preventScroll: true });
}

function draw() {
  const rated = new Map(
    state.advice?.is_of_your_turn ? state.advice.ratings.map((each) => [each.action, each]) : [],
  );
  document.title = `${state.game} · selfplay`;
  setText("#game", state.game);
  setText("#company", `Game ${state.number}. ${state.company}`);
  setText("#note", state.note);
  drawStatus(statusText());
  $("main").classList.toggle("over", Boolean(state.verdict));
  if (state.frame) {
    drawFrame(rated);
    drawChoices(rated);
  }
  drawAdvice();
  drawMoves();
  $("#score").replaceChildren(
    ...state.score.map(([count, words]) => element("li", "", element("b", "", count), " ", words)),
  );
  Object.assign($("#undo"), { hidden: !state.offers_undo, ariaDisabled: String(!state.can_undo) });
  $("#new").ariaDisabled = String(!state.can_start);
  restoreFocus();
}

async function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The server has stopped. Start selfplay play --web again.");
  });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

function request(order, more) {
  return post(`sessions/${session}/${order}`, { version: state?.version, advice: $("#advise").checked, ...more });
}

// Gives the order, and then shows the other seats' moves one by one.
async function follow(order, more) {
  const pause = () => new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  const sinceTheClick = order === "look" ? null : pause();
  state = await request(order, more);
  draw();
  while (state.waits_for) {
    [state] = await Promise.all([request("reply"), state.frame && pause()]);
    draw();
  }
  await sinceTheClick;
}

async function whileBusy(work) {
  $("main").ariaBusy = "true";
  setText("#error", "");
  try {
    await work();
  } catch (error) {
    if (state) draw();
    setText("#error", error.message);
  }
  $("main").ariaBusy = "false";
  if (state && $("#advise").checked !== Boolean(state.advice) && $("#error").hidden) send("look");
}

function send(order, more = {}) {
  if (isBusy()) return;
  if (order === "play") drawStatus("Waiting…");
  whileBusy(() => follow(order, more));
}

// A duplicated tab starts with a copy of sessionStorage, but cannot take the first tab's lock.
// A reloaded tab is sure to get its own back, however slow the computer is.
function hold(name) {
  return new Promise((resolve) => {
    const isReload = performance.getEntriesByType("navigation")[0]?.type === "reload";
    const signal = isReload ? undefined : AbortSignal.timeout(LOCK_WAIT_MS);
    const forever = () => new Promise(() => resolve(true));
    navigator.locks.request(name, { signal }, forever).catch(() => resolve(false));
  });
}

async function openSession() {
  session = sessionStorage.session;
  if (session && (await hold(session))) {
    try {
      return await follow("look");
    } catch (error) {
      if (error.status !== 404) throw error;
    }
  }
  session = sessionStorage.session = (await post("sessions", {})).name;
  await hold(session);
  await follow("look");
}

$("#new").onclick = (event) => {
  if (isBusy() || !state?.can_start || !isDeliberate(event)) return;
  if (!state.choices.length || confirm("Give up this game and start a new one? It will not be counted.")) send("new");
};
$("#undo").onclick = (event) => state.can_undo && isDeliberate(event) && send("undo");
$("#advise").checked = sessionStorage.advise === "true";
$("#advise").onchange = () => {
  sessionStorage.advise = $("#advise").checked;
  send("look");
};
document.addEventListener("focusin", ({ target }) => (focusedKey = target.dataset.key));
// A key that is held down would go on making moves.
document.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
whileBusy(openSession);
