const HEIGHT = 300; // in pixels, unless the page is too narrow for that

// A click is a point on the target, and a drag is a box. The kernel makes the correction.
function render({ model, el }) {
  const picture = Object.assign(document.createElement("img"), { draggable: false });
  const outline = document.createElement("i");
  const within = (event) => {
    const { left, top, width, height } = picture.getBoundingClientRect();
    return [(event.clientX - left) / width, (event.clientY - top) / height].map((share) => Math.max(0, Math.min(1, share)));
  };
  const corners = ([x0, y0], [x1, y1]) => [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];

  picture.onload = () => (picture.style.width = `${(HEIGHT * picture.naturalWidth) / picture.naturalHeight}px`);
  picture.oncontextmenu = (event) => (event.preventDefault(), event.stopPropagation());
  picture.onpointerdown = (down) => {
    if (model.get("busy")) return;
    const [start, frame] = [within(down), model.get("frame")];
    picture.setPointerCapture(down.pointerId);
    picture.onpointermove = (event) => {
      const [x0, y0, x1, y1] = corners(start, within(event));
      outline.style.inset = [y0, 1 - x1, 1 - y1, x0].map((share) => `${100 * share}%`).join(" ");
      outline.hidden = false;
    };
    picture.onpointerup = (up) => {
      const dragged = Math.min(Math.abs(up.clientX - down.clientX), Math.abs(up.clientY - down.clientY)) > 4;
      const kind = dragged ? "box" : down.shiftKey || down.button === 2 ? "negative" : "positive";
      model.send({ frame, kind, place: dragged ? corners(start, within(up)) : start });
    };
    picture.onlostpointercapture = () => {
      picture.onpointermove = picture.onpointerup = null;
      outline.hidden = true;
    };
  };

  function draw() {
    el.hidden = !model.get("picture");
    if (!el.hidden) Object.assign(picture, { src: model.get("picture"), alt: `frame ${model.get("frame")}` });
    el.ariaBusy = model.get("busy");
  }
  outline.hidden = true;
  el.classList.add("rcot-picker");
  el.append(picture, outline);
  for (const name of ["picture", "frame", "busy"]) model.on(`change:${name}`, draw);
  draw();
}

export default { render };
