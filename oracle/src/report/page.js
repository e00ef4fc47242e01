// Shows the data that page.rs embeds. Whatever comes from the job reaches the document only as text.

/**
 * @typedef {object} Packed A picture as picture.rs packs it.
 * @property {number} width
 * @property {number} height
 * @property {number} layerHeight
 * @property {number} pixelSize
 * @property {"float" | "int" | "uint"} scalar
 * @property {boolean} encoded Whether the values are already fit for a screen.
 * @property {string[]} reference By channel.
 * @property {string[]} changes The bits in which the other picture differs.
 * @property {string} verdicts The verdict's rank, and above the low byte a bit for each freedom.
 * @property {string} dispatches The writer's dispatch plus one, or 0.
 * @property {string} invocations The writer's invocation, XORed with the pixel's index.
 *
 * @typedef {Float32Array | Int32Array | Uint32Array} Channel
 *
 * @typedef {object} Picture
 * @property {Packed} shape
 * @property {Channel[][]} sides The reference's channels, and the other picture's.
 * @property {Uint32Array} verdicts
 * @property {Uint32Array} dispatches
 * @property {Uint32Array} invocations
 * @property {number[]} ringed The pixels to draw attention to.
 * @property {OffscreenCanvas[]} layers Both sides, and the map.
 *
 * @typedef {object} Listed An element of a resource.
 * @property {string} verdict
 * @property {string[]} freedoms
 * @property {number} offset
 * @property {string} type
 * @property {number[] | null} texel
 * @property {number | null} level
 * @property {number | null} dispatch
 * @property {number[] | null} launch_id
 * @property {string[]} reference
 * @property {string[]} value
 *
 * @typedef {object} Resource
 * @property {string} name
 * @property {Record<string, number>} verdicts
 * @property {Record<string, number>} freedoms
 * @property {Listed[]} worst
 * @property {Packed | null} picture
 *
 * @typedef {object} Data
 * @property {string} job
 * @property {string} conclusion
 * @property {boolean} [passed] Absent if the other values come from variations.
 * @property {string[]} findings
 * @property {string[]} warnings
 * @property {string[]} verdictNames From the best to the worst.
 * @property {string[]} freedomNames
 * @property {number[][]} launchSizes
 * @property {Resource[]} resources
 */

/** @param {string} id */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @type {Data} */
const data = JSON.parse(part("data").textContent);
const isVaried = data.passed === undefined;
const canvases = /** @type {HTMLCanvasElement[]} */ (["pictures", "map"].map(part));
const [wipe, exposure] = /** @type {HTMLInputElement[]} */ (["wipe", "exposure"].map(part));

/** @type {Resource | undefined} */
let shown;
/** @type {Picture | undefined} */
let picture;
/** The point of the picture at the middle of each canvas, and the size of a pixel. */
const view = { x: 0, y: 0, scale: 1 };
let picked = 0;

// Words.

/**
 * @param {string} tag
 * @param {...(string | Node)} children
 */
function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

/**
 * @param {string} verdict
 * @param {string} text
 */
function badge(verdict, text) {
  const element = make("span", text);
  element.dataset.verdict = verdict;
  element.style.setProperty("--colour", `var(--${verdict})`);
  return element;
}

/**
 * @param {string} verdict
 * @param {string[]} details
 */
function verdictText(verdict, details) {
  const word = isVaried ? (verdict === "match" ? "steady" : "dependent") : verdict;
  return details.length > 0 ? `${word} (${details.join(", ")})` : word;
}

/** @param {number[]} position */
const positionText = ([x, y, z]) => (z === 0 ? [x, y] : [x, y, z]).join(",");

/**
 * @param {number | null} dispatch
 * @param {number[] | null} launchId
 */
function writerText(dispatch, launchId) {
  if (dispatch === null) return "no invocation";
  return `${launchId ? `launch ID ${positionText(launchId)}` : "atomics"} in dispatch ${dispatch}`;
}

/**
 * The fewest digits that tell a number from its neighbours.
 * @param {Channel} channel
 * @param {number} index
 */
function numberText(channel, index) {
  const value = channel[index];
  if (!(channel instanceof Float32Array)) return String(value);
  const roundings = Array.from({ length: 9 }, (_, digits) => Number(value.toPrecision(digits + 1)));
  return String(roundings.find((rounded) => Math.fround(rounded) === value) ?? value);
}

// Pictures.

/** @param {string} packed */
async function unpack(packed) {
  const text = atob(packed);
  const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const planes = new Uint8Array(await new Response(stream).arrayBuffer());
  const count = planes.length / 4;
  return new Uint32Array(count).map(
    (_, at) => planes[at] | (planes[count + at] << 8) | (planes[2 * count + at] << 16) | (planes[3 * count + at] << 24),
  );
}

/**
 * @param {Packed} shape
 * @param {Listed[]} worst
 * @returns {Promise<Picture>}
 */
async function load(shape, worst) {
  const packs = [shape.reference, shape.changes, [shape.verdicts, shape.dispatches, shape.invocations]];
  const unpacked = await Promise.all(packs.map((pack) => Promise.all(pack.map(unpack))));
  const [ours, changes, [verdicts, dispatches, invocations]] = unpacked;
  const theirs = ours.map((words, channel) => words.map((word, index) => word ^ changes[channel][index]));
  const Numbers = { float: Float32Array, int: Int32Array, uint: Uint32Array }[shape.scalar];
  const sides = [ours, theirs].map((side) => side.map((words) => new Numbers(words.buffer)));
  const alarming = worst.filter(({ verdict }) => verdict === "mismatch" || verdict === "unstable");
  const ringed = alarming.flatMap((element) => pixelOf(shape, element) ?? []);
  return { shape, sides, verdicts, dispatches, invocations, ringed, layers: [] };
}

/**
 * @param {Packed | null} shape
 * @param {Listed} element
 */
function pixelOf(shape, { offset }) {
  const isShown = shape && offset < shape.width * shape.height * shape.pixelSize;
  return isShown ? Math.floor(offset / shape.pixelSize) : null;
}

/**
 * The value to show as white: 1, unless much of the picture is brighter.
 * @param {Channel[]} channels
 */
function whiteOf(channels) {
  const stride = Math.ceil(channels[0].length / 4096) | 1;
  const chosen = channels.slice(0, 3).flatMap((all) => [...all.filter((_, index) => index % stride === 0)]);
  const sorted = Float64Array.from(chosen.filter(Number.isFinite)).sort();
  return Math.max(1, sorted[Math.floor(0.95 * sorted.length)] ?? 1);
}

/** @param {Picture} picture */
function paint({ shape: { width, height, encoded }, sides, verdicts }) {
  const gain = 2 ** (exposure.valueAsNumber / (encoded ? 2.2 : 1)) / whiteOf(sides[0]);
  /** @param {number} light */
  const srgb = (light) => (light < 0.0031308 ? 12.92 * light : 1.055 * light ** (1 / 2.4) - 0.055);
  const images = sides.map((channels) => {
    const image = new ImageData(width, height);
    const colours = channels.length === 1 ? [channels[0], channels[0], channels[0]] : channels.slice(0, 3);
    colours.forEach((values, channel) => {
      values.forEach((value, index) => {
        image.data[4 * index + channel] = 255 * (encoded ? gain * value : srgb(gain * value));
        image.data[4 * index + 3] = 255;
      });
    });
    return image;
  });
  const style = getComputedStyle(document.documentElement);
  const palette = data.verdictNames.map((name) => {
    const digits = style.getPropertyValue(`--${name}`);
    return [1, 3, 5].map((start) => parseInt(digits.slice(start, start + 2), 16));
  });
  const map = new ImageData(images[0].data.slice(), width, height);
  verdicts.forEach((word, index) => {
    const [rank, at] = [word & 0xff, 4 * index];
    if (rank > 0) map.data.set(palette[rank], at);
    else map.data.fill(20 + (map.data[at] + map.data[at + 1] + map.data[at + 2]) / 10, at, at + 3);
  });
  return [...images, map].map((image) => {
    const layer = new OffscreenCanvas(width, height);
    layer.getContext("2d")?.putImageData(image, 0, 0);
    return layer;
  });
}

function draw() {
  if (!picture) return;
  const { shape, layers, ringed } = picture;
  part("zoom").textContent = `${Math.round(100 * view.scale)}%`;
  for (const canvas of canvases) {
    const { clientWidth: width, clientHeight: height } = canvas;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    const [left, top] = [width / 2 - view.x * view.scale, height / 2 - view.y * view.scale];
    /** @param {OffscreenCanvas} layer */
    const put = (layer) => context.drawImage(layer, left, top, shape.width * view.scale, shape.height * view.scale);
    /** @param {number} index */
    const centre = (index) => [
      left + ((index % shape.width) + 0.5) * view.scale,
      top + (Math.floor(index / shape.width) + 0.5) * view.scale,
    ];
    context.scale(devicePixelRatio, devicePixelRatio);
    context.imageSmoothingEnabled = view.scale < 1;
    context.fillStyle = context.strokeStyle = "#fff";
    if (canvas.id === "map") {
      put(layers[2]);
      for (const [x, y] of view.scale < 6 ? ringed.map(centre) : []) {
        context.beginPath();
        context.arc(x, y, 7, 0, 2 * Math.PI);
        context.stroke();
      }
    } else {
      const split = (width * wipe.valueAsNumber) / 100;
      put(layers[1]);
      context.save();
      context.rect(0, 0, split, height);
      context.clip();
      put(layers[0]);
      context.restore();
      context.fillRect(split - 0.5, 0, 1, height);
      context.fillRect(split - 3, height / 2 - 14, 6, 28);
    }
    const [[x, y], side] = [centre(picked), Math.max(view.scale, 7)];
    context.strokeRect(x - side / 2, y - side / 2, side, side);
  }
}

/** @param {number} index */
function inspect(index) {
  if (!picture) return;
  const { shape, sides, verdicts, dispatches, invocations } = picture;
  /**
   * @param {number} at
   * @param {number[]} size
   */
  const position = (at, [width, height]) => [at % width, Math.floor(at / width) % height, Math.floor(at / width / height)];
  const verdict = data.verdictNames[verdicts[index] & 0xff];
  const freedoms = data.freedomNames.filter((_, bit) => (verdicts[index] >> (8 + bit)) & 1);
  const dispatch = dispatches[index] > 0 ? dispatches[index] - 1 : null;
  const launchId = dispatch === null ? null : position(invocations[index] ^ index, data.launchSizes[dispatch]);
  const [ours, theirs] = sides.map((channels) => channels.map((channel) => numberText(channel, index)).join(", "));
  part("pixel-place").textContent = positionText(position(index, [shape.width, shape.layerHeight]));
  part("pixel-verdict").replaceChildren(badge(verdict, verdictText(verdict, freedoms)));
  part("pixel-writer").textContent = writerText(dispatch, launchId);
  part("pixel-reference").textContent = ours;
  part("pixel-other").textContent = theirs;
}

// Moving about.

/** @param {number} index */
function pick(index) {
  picked = index;
  inspect(index);
  draw();
}

function fit() {
  if (!picture) return;
  const [{ width, height }, [{ clientWidth, clientHeight }]] = [picture.shape, canvases];
  Object.assign(view, { x: width / 2, y: height / 2, scale: Math.min(clientWidth / width, clientHeight / height) });
  draw();
}

/**
 * @param {number} factor
 * @param {number[]} fixed The point of the picture that stays where it is.
 */
function zoom(factor, [x, y] = [view.x, view.y]) {
  const scale = Math.min(Math.max(view.scale * factor, 1 / 64), 256);
  const shrink = view.scale / scale;
  Object.assign(view, { x: x + (view.x - x) * shrink, y: y + (view.y - y) * shrink, scale });
  draw();
}

/** @param {number[]} point */
function indexAt([x, y]) {
  const { width = 0, height = 0 } = picture?.shape ?? {};
  return x >= 0 && x < width && y >= 0 && y < height ? Math.floor(y) * width + Math.floor(x) : null;
}

/** @param {HTMLCanvasElement} canvas */
function listen(canvas) {
  /** @type {{ wipes: boolean, x: number, y: number, moved: number } | null} */
  let drag = null;
  /** @param {MouseEvent} event */
  const point = ({ offsetX, offsetY }) => [
    view.x + (offsetX - canvas.clientWidth / 2) / view.scale,
    view.y + (offsetY - canvas.clientHeight / 2) / view.scale,
  ];
  /** @param {MouseEvent} event */
  const isOnWipe = ({ offsetX }) =>
    canvas.id === "pictures" && Math.abs(offsetX - (canvas.clientWidth * wipe.valueAsNumber) / 100) < 8;
  canvas.onwheel = (event) => {
    event.preventDefault();
    zoom(2 ** (-Math.sign(event.deltaY) / 3), point(event));
  };
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    drag = { wipes: isOnWipe(event), x: event.offsetX, y: event.offsetY, moved: 0 };
  };
  canvas.onpointermove = (event) => {
    if (!drag) {
      canvas.style.cursor = isOnWipe(event) ? "ew-resize" : "";
      return inspect(indexAt(point(event)) ?? picked);
    }
    const [dx, dy] = [event.offsetX - drag.x, event.offsetY - drag.y];
    drag = { ...drag, x: event.offsetX, y: event.offsetY, moved: drag.moved + Math.hypot(dx, dy) };
    if (drag.wipes) wipe.valueAsNumber = (100 * event.offsetX) / canvas.clientWidth;
    else Object.assign(view, { x: view.x - dx / view.scale, y: view.y - dy / view.scale });
    draw();
  };
  canvas.onpointerup = (event) => {
    if (drag && drag.moved < 4) pick(indexAt(point(event)) ?? picked);
    drag = null;
  };
  canvas.onpointerleave = () => inspect(picked);
  canvas.onkeydown = (event) => {
    const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (!step || !picture) return;
    event.preventDefault();
    const { width } = picture.shape;
    pick(indexAt([(picked % width) + step[0], Math.floor(picked / width) + step[1]]) ?? picked);
  };
}

// The document.

/**
 * @param {Packed | null} shape
 * @param {Listed} element
 */
function row(shape, element) {
  const { verdict, texel, level } = element;
  const pixel = pixelOf(shape, element);
  const text = texel
    ? `texel ${positionText(texel)}${level ? ` of level ${level}` : ""}`
    : `${element.type} at byte ${element.offset}`;
  const place = make(pixel === null ? "span" : "button", text);
  place.onclick = () => {
    if (!shape || pixel === null) return;
    const [x, y] = [(pixel % shape.width) + 0.5, Math.floor(pixel / shape.width) + 0.5];
    Object.assign(view, { x, y, scale: Math.max(view.scale, 16) });
    pick(pixel);
    part("viewer").scrollIntoView({ block: "nearest" });
  };
  const cells = [
    place,
    badge(verdict, verdictText(verdict, element.freedoms)),
    writerText(element.dispatch, element.launch_id),
    element.reference.join(", "),
    element.value.join(", "),
  ];
  return make("tr", ...cells.map((cell) => make("td", cell)));
}

/** @param {Resource} resource */
const verdictsOf = (resource) => data.verdictNames.filter((name) => resource.verdicts[name] > 0);

/** @param {Resource} resource */
async function show(resource) {
  [shown, picture] = [resource, undefined];
  data.resources.forEach((other, index) => (part("resources").children[index].ariaPressed = String(other === resource)));
  const freedoms = Object.entries(resource.freedoms).sort(([, a], [, b]) => b - a);
  const legend = verdictsOf(resource).map((name) => {
    const details = name === "explained" ? freedoms.map(([freedom, count]) => `${count} ${freedom}`) : [];
    return make("li", badge(name, `${resource.verdicts[name]} ${verdictText(name, details)}`));
  });
  part("legend").replaceChildren(...legend);
  part("rows").replaceChildren(...resource.worst.map((element) => row(resource.picture, element)));
  part("worst").hidden = resource.worst.length === 0;
  part("viewer").hidden = !resource.picture;
  part("resource").hidden = false;
  const loaded = resource.picture && (await load(resource.picture, resource.worst));
  if (!loaded || shown !== resource) return;
  picture = { ...loaded, layers: paint(loaded) };
  fit();
  pick((resource.worst[0] && pixelOf(resource.picture, resource.worst[0])) ?? 0);
}

document.title = `spvray: ${data.job}`;
part("job").textContent = data.job;
part("conclusion").textContent = data.conclusion;
part("conclusion").className = isVaried ? "" : data.passed ? "passed" : "failed";
part("problems").append(...[...data.findings, ...data.warnings].map((text) => make("li", text)));
document.querySelectorAll(".other").forEach((label) => (label.textContent = isVaried ? "Furthest variation" : "Device"));
const ranks = data.resources.map((resource) => data.verdictNames.findLastIndex((name) => resource.verdicts[name] > 0));
data.resources.forEach((resource, index) => {
  const button = make("button", badge(data.verdictNames[ranks[index]], resource.name));
  button.onclick = () => show(resource);
  part("resources").append(button);
});
canvases.forEach(listen);
wipe.oninput = window.onresize = draw;
exposure.oninput = () => {
  if (picture) picture.layers = paint(picture);
  draw();
};
part("zoom-in").onclick = () => zoom(2);
part("zoom-out").onclick = () => zoom(0.5);
part("fit").onclick = fit;
if (ranks.length > 0) await show(data.resources[ranks.indexOf(Math.max(...ranks))]);
