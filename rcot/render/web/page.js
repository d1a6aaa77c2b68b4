"use strict";
// The page is whole without this script, which adds the player and the tabs. It writes no markup.

const SHORTEST_PLAY = 2; // seconds; a clip of a dozen frames would flash past at its own rate

// `others` gives the viewers that scrub and play with this one.
function mount(root, others) {
  const one = (selector) => root.querySelector(selector);
  const all = (selector) => [...root.querySelectorAll(selector)];
  const shots = JSON.parse(one("script").textContent);
  const length = Number(root.dataset.length);
  const colours = root.dataset.colours.split(" ");
  const [tabs, slider, button] = [all("[role=tab]"), one("[type=range]"), one(".play")];
  let [index, step, timer, playing] = [0, 0, null, false];
  const self = { length, query: root.dataset.query, show, hold, draw, frame: () => shots[index].frame };

  function draw() {
    const shot = shots[index];
    if (shot.picture) one(".stage image").setAttribute("href", shot.picture);
    const paths = Object.entries(shot.masks).map(([number, outline]) => {
      const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
      path.setAttribute("d", outline);
      path.setAttribute("color", colours[(number - 1) % colours.length]);
      return path;
    });
    one(".masks").replaceChildren(...paths);
    all(".truth path").forEach((path) => path.setAttribute("d", shot.truth));
    all("[type=checkbox]").forEach((box) => one(`.${box.name}`).toggleAttribute("hidden", !box.checked));
    const here = tabs[step].dataset.frame === String(shot.frame);
    all(".shapes").forEach((group, i) => group.toggleAttribute("hidden", !(here && i === step)));
    const score = shot.score ? ` · J ${shot.score[0].toFixed(2)} · F ${shot.score[1].toFixed(2)}` : "";
    one(".readout").textContent = `frame ${shot.frame}${score}`;
    one(".playhead i").style.left = `${(100 * (shot.frame + 0.5)) / length}%`;
    slider.value = shot.frame;
    slider.setAttribute("aria-valuetext", `frame ${shot.frame}${score}`);
  }

  function show(frame) {
    const distances = shots.map((shot) => Math.abs(shot.frame - frame));
    index = distances.indexOf(Math.min(...distances));
    draw();
  }

  function go(frame, followers = others()) {
    show(frame);
    followers.forEach((other) => other.show(shots[index].frame));
  }

  const advance = (by) => go(shots[Math.max(0, Math.min(shots.length - 1, index + by))].frame);

  // With a `last` frame it stops there; without one it goes round.
  function play(on, last) {
    [self, ...others()].forEach((each) => each.hold(on));
    const seconds = Math.max(length / (Number(root.dataset.fps) || 24), SHORTEST_PLAY);
    const ended = () => last !== undefined && !(shots[index + 1]?.frame <= last);
    const next = () => (ended() ? play(false) : go(shots[(index + 1) % shots.length].frame));
    timer = on ? setInterval(next, (1000 * seconds) / shots.length) : null;
  }

  // Stop this viewer's own clock, and show whether any of them is playing.
  function hold(on) {
    clearInterval(timer);
    playing = on;
    button.textContent = on ? "Pause" : "Play";
  }

  function select(chosen) {
    step = chosen;
    tabs.forEach((tab, i) => {
      tab.setAttribute("aria-selected", i === step);
      tab.tabIndex = i === step ? 0 : -1;
    });
    all("[role=tabpanel]").forEach((panel, i) => (panel.hidden = i !== step));
    play(false);
    // A step's frame means nothing to another query, whose own step would lose its picture.
    const namesakes = others().filter((other) => other.query === self.query);
    go(Number(tabs[step].dataset.frame || shots[index].frame), namesakes);
  }

  function onKeys(element, actions) {
    element.addEventListener("keydown", (event) => {
      if (!actions[event.key] || event.defaultPrevented || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      actions[event.key]();
    });
  }

  const turn = (to) => {
    select((to + tabs.length) % tabs.length);
    tabs[step].focus();
  };
  onKeys(one("[role=tablist]"), {
    ArrowLeft: () => turn(step - 1),
    ArrowRight: () => turn(step + 1),
    Home: () => turn(0),
    End: () => turn(-1),
  });
  // By shot, not by frame: in a long video the next frame may not be in the page.
  const [back, forward] = [() => advance(-1), () => advance(1)];
  onKeys(slider, { ArrowLeft: back, ArrowDown: back, ArrowRight: forward, ArrowUp: forward, " ": () => play(!playing) });
  root.tabIndex = -1; // so that the arrows work after a click anywhere in it
  onKeys(root, { ArrowLeft: back, ArrowRight: forward });
  root.addEventListener("keydown", (event) => {
    if (event.key !== " " || event.target !== root) return; // on a control, Space presses it
    event.preventDefault();
    play(!playing);
  });

  const scrub = (frame) => {
    play(false);
    go(frame);
  };
  tabs.forEach((tab, i) => (tab.onclick = () => select(i)));
  all("[data-step]").forEach((mark) => (mark.onclick = () => select(Number(mark.dataset.step))));
  all(".strip button").forEach((thumbnail) => (thumbnail.onclick = () => scrub(Number(thumbnail.dataset.frame))));
  all("[data-first]").forEach((span) => {
    span.onclick = () => {
      go(Number(span.dataset.first));
      play(true, Number(span.dataset.last));
    };
  });
  all(".lane").forEach((lane) => {
    lane.onclick = (event) => {
      const { left, width } = lane.getBoundingClientRect();
      scrub(Math.floor((length * (event.clientX - left)) / width));
    };
  });
  all("[type=checkbox]").forEach((box) => (box.onchange = draw));
  slider.oninput = () => scrub(Number(slider.value));
  button.onclick = () => play(!playing);
  select(tabs.length - 1);
  return self;
}

document.documentElement.classList.add("live");
const viewers = [];
document.querySelectorAll(".viewer:has(.stage)").forEach((root, i) => {
  viewers.push(mount(root, () => viewers.filter((other, j) => j !== i && other.length === viewers[i]?.length)));
});
// The traces of one query open on one frame, so that they can be compared.
for (const each of viewers) {
  each.show(viewers.findLast((other) => other.query === each.query && other.length === each.length).frame());
}
// After Back, the browser puts old values into the controls.
addEventListener("pageshow", () => setTimeout(() => viewers.forEach((each) => each.draw())));

const post = () => parent.postMessage(Math.ceil(document.body.getBoundingClientRect().height), "*");
if (parent !== window) {
  new ResizeObserver(post).observe(document.body);
  post(); // a frame that is out of view is not observed
}
addEventListener("message", (event) => {
  if (event.source === parent && parent !== window) {
    document.documentElement.style.colorScheme = ["light", "dark"].includes(event.data) ? event.data : "";
    post();
  }
  for (const frame of document.querySelectorAll("iframe")) {
    if (event.source === frame.contentWindow) frame.style.height = `${Number(event.data)}px`;
  }
});
