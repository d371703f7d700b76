// Each WebSocket message is a line, as a terminal would send or get it. A browser is also told
// "* + NAME" and "* - NAME" as people come and go. Users' text only ever becomes text nodes.

const MAX_ROWS = 1000;
const [status, log, count, list, form, text, send] =
  ["status", "log", "count", "people", "form", "text", "send"].map(id => document.getElementById(id));
const hues = new Map([["", 0]]);

let socket;
let name; // Unset until the user has given one.
let failures = 0;

function connect() {
  socket = new WebSocket(new URL("socket", location.href.replace(/^http/, "ws")));
  socket.onopen = () => {
    failures = 0;
    showStatus("online", "Connected");
    if (name !== undefined) socket.send(name);
  };
  socket.onmessage = event => receive(event.data);
  socket.onclose = event => {
    if (failures === 0) addRow("notice", "", event.reason || "The connection was lost.");
    showStatus("offline", "Reconnecting…");
    list.replaceChildren();
    count.textContent = "";
    // The jitter keeps a room full of browsers from all coming back at once.
    setTimeout(connect, Math.min(250 * 2 ** failures++, 4000) * (1 + Math.random() / 2));
  };
}

function receive(line) {
  let match;
  if ((match = line.match(/^\* ([+-]) (.*)$/s))) {
    const [, sign, who] = match;
    if (sign === "+") list.append(person("li", who));
    else [...list.children].find(item => item.textContent === who)?.remove();
    count.textContent = list.children.length;
  } else if (line.startsWith("* ")) {
    // The server may have tidied the name.
    if ((match = line.match(/^\* welcome, (.*)\. Commands:/s))) name = match[1];
    const isAnswered = name !== undefined && line === "* What is your name?";
    if (!isAnswered) addRow("notice", "", line.slice(2));
  } else {
    const [, who, said] = line.match(/^(.*?): (.*)$/s);
    addRow("said", who, said);
  }
}

form.onsubmit = event => {
  event.preventDefault();
  if (!text.value.trim() || socket.readyState !== WebSocket.OPEN) return;
  socket.send(text.value);
  if (name === undefined) {
    name = text.value;
    text.placeholder = text.ariaLabel = "Message, or /command";
    send.textContent = "Send";
    log.replaceChildren();
  } else {
    addRow("said mine", name, text.value);
  }
  text.value = "";
  log.scrollTop = log.scrollHeight;
};

function showStatus(state, words) {
  status.className = state;
  status.textContent = words;
  send.disabled = state !== "online";
}

function addRow(kind, who, words) {
  const wasAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
  const now = new Date().toLocaleTimeString([], { timeStyle: "short", hourCycle: "h23" });
  const row = element("div", "");
  row.className = kind;
  row.append(person("b", who), element("p", words), element("time", now));
  log.append(row);
  if (log.children.length > MAX_ROWS) log.firstChild.remove();
  if (wasAtEnd) log.scrollTop = log.scrollHeight;
}

// A name, always in the same colour.
function person(tag, who) {
  const node = element(tag, who);
  // Steps of the golden angle keep the colours far apart.
  if (!hues.has(who)) hues.set(who, 250 + 137.5 * hues.size);
  node.style.setProperty("--hue", hues.get(who));
  node.title = who;
  return node;
}

function element(tag, words) {
  return Object.assign(document.createElement(tag), { textContent: words });
}

connect();
