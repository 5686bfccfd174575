// Draws what the server says of this tab's sitting. Every text goes in as textContent.

const MOST_RATED = 7;
const MOST_MOVES = 24;
const LOCK_WAIT_MS = 500;
const EMPTY = -1;

const $ = (selector) => document.querySelector(selector);
const percent = (share) => `${Math.round(100 * share)}%`;
const figure = (value) => String(Number(value.toFixed(2)));

let sitting;
let state;

function element(tag, className = "", ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function setText(selector, text) {
  Object.assign($(selector), { textContent: text, hidden: !text });
}

// A seat with a colour's name gets that colour, and X and O get their shapes.
function stone(seat) {
  const name = state.seat_names[seat];
  const look = name.match(/^(black|white)|^[XO]$/)?.[0] ?? "";
  return element("span", `stone seat-${seat % 6} ${state.board?.falls ? "" : look}`);
}

function drawBoard(before, rated) {
  const { board } = state;
  const legal = new Map(state.choices);
  const isSameGame = before?.number === state.number && before.moves.length <= state.moves.length;
  const changed = (cell) => isSameGame && before.board.owners[cell] !== board.owners[cell];
  const [, latest] = state.moves.at(-1) ?? [];
  const lastCell = board.owners.findIndex((owner, at) => owner !== EMPTY && board.actions[at] === latest);

  const cells = board.owners.map((owner, cell) => {
    const action = board.actions[cell];
    const [row, column] = [Math.floor(cell / board.columns), cell % board.columns];
    const button = element("button", "cell");
    button.style.setProperty("--row", row);
    button.disabled = !legal.has(action);
    button.title = legal.get(action) ?? "";
    let content = "empty";
    if (owner !== EMPTY) {
      content = board.has_owners ? state.seat_names[owner] : "taken";
      button.append(board.has_owners ? stone(owner) : element("span", "stone"));
      button.classList.toggle("new", changed(cell));
      button.classList.toggle("last", cell === lastCell);
    }
    button.ariaLabel = `row ${row + 1}, column ${column + 1}: ${content}`;
    const isLanding = owner === EMPTY && !(board.falls && board.owners[cell + board.columns] === EMPTY);
    if (isLanding && legal.has(action)) {
      const share = rated.get(action)?.probability ?? 0;
      if (share >= 0.005) {
        button.append(element("span", "share", percent(share)));
        button.style.setProperty("--share", share);
      }
      button.append(board.has_owners ? stone(state.seat) : element("span", "stone"));
      button.classList.add("open");
    } else {
      button.tabIndex = -1;
    }
    const landing = () => cells.find((each, at) => board.actions[at] === action && each.matches(".open"));
    button.onpointerenter = () => landing()?.classList.add("aimed");
    button.onpointerleave = () => landing()?.classList.remove("aimed");
    button.onclick = () => send("play", { action }, landing());
    return button;
  });

  const shown = $("#board");
  const focused = [...shown.children].indexOf(document.activeElement);
  shown.className = board.falls ? "falls" : board.is_rhombus ? "rhombus" : "";
  shown.style.setProperty("--columns", board.columns);
  shown.style.setProperty("--rows", board.owners.length / board.columns);
  shown.replaceChildren(...cells);
  cells[focused]?.focus();
}

function drawChoices(rated) {
  const onBoard = new Set(state.board?.actions);
  const buttons = state.choices
    .filter(([action]) => !onBoard.has(action))
    .map(([action, name]) => {
      const button = element("button", "", name);
      if (rated.has(action)) button.append(element("small", "", percent(rated.get(action).probability)));
      button.onclick = () => send("play", { action });
      return button;
    });
  $("#choices").replaceChildren(...buttons);
}

function drawOpinion() {
  const { opinion } = state;
  $("#opinion").hidden = !opinion;
  if (!opinion) return;
  const ratings = opinion.ratings.slice(0, MOST_RATED);
  const hasValues = ratings.some(({ value }) => value !== null);
  const row = (tag, ...cells) =>
    element("tr", "", ...cells.slice(0, hasValues ? 3 : 2).map((cell) => element(tag, "", cell)));
  const rows = ratings.map(({ name, probability, value }) => {
    const bar = element("span", "bar", percent(probability));
    bar.style.setProperty("--share", probability);
    return row("td", name, bar, value === null ? "" : figure(value));
  });
  setText("#remark", opinion.remark);
  setText("#value", opinion.value === null ? "" : `Value of the position: ${figure(opinion.value)}`);
  $("#opinion table").hidden = !rows.length;
  $("#opinion thead").replaceChildren(row("th", "Move", "Probability", "Value"));
  $("#opinion tbody").replaceChildren(...rows);
}

function draw(before) {
  const rated = new Map(
    state.opinion?.is_of_your_turn ? state.opinion.ratings.map((each) => [each.action, each]) : [],
  );
  document.title = `${state.game} · selfplay`;
  setText("#game", state.game);
  setText("#opponents", `Game ${state.number} against ${state.opponents}`);
  setText("#caution", state.caution);
  setText("#text", state.text);
  const status = state.verdict || (state.choices.length ? "Your move" : "This game has stopped");
  const seat = element("small", "", stone(state.seat), `You are ${state.seat_names[state.seat]}`);
  $("#status").replaceChildren(element("strong", "", status), seat);
  $("main").classList.toggle("over", !state.choices.length);
  $("#picture").hidden = !state.picture;
  if (state.picture) $("#picture").src = state.picture;
  $("#drawing").hidden = !(state.text || state.picture);
  if (!before) $("#drawing").open = !state.board?.has_owners;
  $("#board").hidden = !state.board;
  if (state.board) drawBoard(before, rated);
  drawChoices(rated);
  drawOpinion();
  $("#score").replaceChildren(
    ...state.score.map(([count, words]) => element("li", "", element("b", "", count), " ", words)),
  );
  Object.assign($("#undo"), { hidden: !state.offers_undo, disabled: !state.can_undo });
  $("#deal").disabled = !state.can_deal;
  $("#history").hidden = !state.moves.length;
  $("#moves").replaceChildren(
    ...state.moves.slice(-MOST_MOVES).map(([seat, , name]) => {
      return Object.assign(element("li", "", stone(seat), name), { title: state.seat_names[seat] });
    }),
  );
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

async function ask(order, more) {
  const before = state;
  state = await post(`sittings/${sitting}/${order}`, { opinion: $("#advise").checked, ...more });
  draw(before);
}

async function busily(work) {
  $("main").ariaBusy = "true";
  setText("#error", "");
  try {
    await work();
  } catch (error) {
    if (state) draw(state);
    setText("#error", error.message);
  }
  $("main").ariaBusy = "false";
  if (state && $("#advise").checked !== Boolean(state.opinion) && $("#error").hidden) send("look");
}

function send(order, more = {}, landing = null) {
  if ($("main").ariaBusy === "true") return;
  landing?.classList.add("chosen");
  busily(() => ask(order, more));
}

// A duplicated tab starts with a copy of sessionStorage, but cannot take the first tab's lock.
function hold(name) {
  return new Promise((resolve) => {
    const signal = AbortSignal.timeout(LOCK_WAIT_MS);
    const forever = () => new Promise(() => resolve(true));
    navigator.locks.request(name, { signal }, forever).catch(() => resolve(false));
  });
}

async function sitDown() {
  sitting = sessionStorage.sitting;
  if (sitting && (await hold(sitting))) {
    try {
      return await ask("look");
    } catch (error) {
      if (error.status !== 404) throw error;
    }
  }
  sitting = sessionStorage.sitting = (await post("sittings", {})).name;
  await hold(sitting);
  await ask("look");
}

$("#deal").onclick = () => send("deal");
$("#undo").onclick = () => send("undo");
$("#advise").checked = sessionStorage.advise === "true";
$("#advise").onchange = () => {
  sessionStorage.advise = $("#advise").checked;
  send("look");
};
busily(sitDown);
