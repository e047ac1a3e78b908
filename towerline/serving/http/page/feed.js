// Titles and ids are other people's text, so they only ever reach the page through textContent.

const $ = (selector, within = document) => within.querySelector(selector);
const view = { user: "", surface: "feed", users: [], ranks: null, turn: 0 };

function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

async function call(path, body) {
  const headers = { "Content-Type": "application/json" };
  if ($("#token").value) headers.Authorization = `Bearer ${$("#token").value}`;
  const response = await fetch(`v1/${path}`, { headers, method: body ? "POST" : "GET", body: JSON.stringify(body) });
  if (response.status === 401) {
    $("#unlock").hidden = false;
    throw new Error("This server needs its token.");
  }
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

function reporting(action) {
  return (event) => {
    event?.preventDefault();
    action().catch((error) => ($("#message").textContent = error.message));
  };
}

async function show() {
  const turn = ++view.turn;
  const user_id = view.user;
  $("#feed").ariaBusy = true;
  const list = await call("recommend", { user_id, surface: view.surface });
  const reasons = await Promise.all(list.items.map(({ item_id }) => call("explain", { user_id, item_id })));
  const named = [...list.items, ...reasons.flatMap((why) => why.because)].map(({ item_id }) => item_id);
  const items = new Map((await call("items", { items: named })).items.map((item) => [item.item_id, item]));
  if (turn !== view.turn) return; // A later choice has overtaken this one.
  $("#feed").replaceChildren(...list.items.map((slot, rank) => card(list, slot, rank, reasons[rank], items)));
  $("#feed").ariaBusy = false;
  $("#release").textContent = `release ${list.version}`;
  $("#message").textContent = list.items.length ? "" : "No item is eligible for this user now.";
  view.ranks = new Map(list.items.map((slot, rank) => [slot.item_id, rank]));
}

function card(list, slot, rank, why, items) {
  const titleOf = ({ item_id }) => items.get(item_id)?.title || item_id;
  const node = $("#slot").content.firstElementChild.cloneNode(true);
  node.dataset.item = slot.item_id;
  $(".rank", node).textContent = rank + 1;
  $("h3", node).textContent = titleOf(slot);
  markMove($(".move", node), slot.item_id, rank);
  $(".about", node).append(...about(items.get(slot.item_id), slot));
  if (why.because.length) $(".because", node).append("Because of ", element("cite", "", titleOf(why.because[0])));
  // Signals explain the feed's ranker, which does not order what comes next.
  if (view.surface === "feed") $(".signals", node).append(...why.signals.filter(matters).slice(0, 3).map(bar));
  for (const button of node.querySelectorAll("button")) {
    const event = { user_id: view.user, item_id: slot.item_id, event: button.dataset.event };
    const shown = { request_id: list.request_id, version: list.version, position: rank + 1 };
    button.onclick = reporting(() => send({ ...event, ...shown }, titleOf(slot)));
  }
  return node;
}

function markMove(mark, item, rank) {
  if (!view.ranks) return;
  const before = view.ranks.get(item);
  if (before === undefined) mark.textContent = "new";
  else if (before !== rank) mark.textContent = before > rank ? `↑${before - rank}` : `↓${rank - before}`;
  mark.classList.toggle("down", before < rank);
}

function about(item, slot) {
  const facts = [item?.language, item?.published_at && age(item.published_at), slot.explored && "exploring"];
  const tags = (item?.categories ?? []).slice(0, 3).map((name) => element("span", "tag", name));
  return [...tags, facts.filter(Boolean).join(" · ")];
}

function age(time) {
  const hours = Math.round((Date.now() - Date.parse(time)) / 3.6e6);
  if (hours > 24 * 60) return time.slice(0, 10);
  return hours < 48 ? `${hours} h ago` : `${Math.round(hours / 24)} days ago`;
}

function matters(signal) {
  return signal.share >= 0.01;
}

function bar(signal) {
  const lowers = signal.contribution < 0;
  const row = element("li", lowers ? "lowers" : "");
  const fill = element("i", "");
  fill.style.width = `${signal.share * 100}%`;
  const track = element("span", "track");
  track.append(fill);
  const share = element("span", "share", `${lowers ? "−" : "+"}${Math.round(signal.share * 100)}%`);
  row.append(element("span", "name", signal.name.replaceAll("_", " ")), track, share);
  return row;
}

async function send(event, title) {
  await call("events", { events: [event] });
  const entry = element("li", event.event);
  entry.append(element("b", "", event.event === "click" ? "Clicked" : "Dismissed"), title);
  $("#sent").prepend(entry);
  await show();
}

function choose(user) {
  Object.assign(view, { user, ranks: null });
  $("#user").value = user;
  $("#sent").replaceChildren();
  history.replaceState(null, "", `#${new URLSearchParams({ user })}`);
  return show();
}

const newcomer = () => `visitor-${Math.random().toString(36).slice(2, 8)}`;

async function start() {
  view.users = (await call("users?limit=200")).users;
  $("#unlock").hidden = true;
  $("#users").replaceChildren(...view.users.map((user) => new Option(user, user)));
  await choose(new URLSearchParams(location.hash.slice(1)).get("user") || view.users[0] || newcomer());
}

$("#unlock").onsubmit = reporting(start);
$("#pick").onsubmit = reporting(() => choose($("#user").value));
$("#newcomer").onclick = reporting(() => choose(newcomer()));
$("#another").onclick = reporting(() =>
  choose(view.users[(view.users.indexOf(view.user) + 1) % view.users.length] ?? newcomer()),
);
const tabs = document.querySelectorAll("nav button");
for (const tab of tabs) {
  tab.onclick = reporting(() => {
    for (const other of tabs) other.ariaPressed = other === tab;
    Object.assign(view, { surface: tab.dataset.surface, ranks: null });
    return show();
  });
}
reporting(start)();
