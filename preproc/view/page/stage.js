// Draws a scene on a canvas in parallel projection, and lets the user turn it, zoom and pick.

/** @type {Record<Kind, [number, number, number]>} */
const COLOURS = {
  read: [66, 133, 244],
  write: [229, 57, 53],
  "read and write": [156, 77, 204],
  flow: [30, 160, 80],
  anti: [235, 185, 0],
};
const HALF_CUBE = 0.22;
const POLE_WIDTH = 0.13;
/** Pixels that the pointer may move during a click. */
const CLICK_SLACK = 4;

// biome-ignore lint/correctness/noUnusedVariables: the page joins the scripts, and main.js uses this
class Stage {
  yaw = 0.35;
  pitch = 0.4;
  zoom = 1;
  /** Pixels to the side of an array element, when the scene just fits. */
  fit = 1;
  /** @type {Scene} */
  scene = { solids: [], plots: [], size: [1, 1, 1] };
  /** @type {Solid | undefined} */
  picked;
  /** @type {{solid: Solid, outline: Path2D}[]} From back to front. */
  drawn = [];

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {(solid: Solid | undefined) => void} onPick
   */
  constructor(canvas, onPick) {
    this.canvas = canvas;
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    let dragged = 0;
    canvas.onpointerdown = (event) => {
      dragged = 0;
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (!canvas.hasPointerCapture(event.pointerId)) return;
      dragged += Math.hypot(event.movementX, event.movementY);
      if (dragged > CLICK_SLACK) this.move(event.movementX / 150, event.movementY / 150, 1);
    };
    canvas.onclick = (event) => {
      if (dragged > CLICK_SLACK) return;
      this.picked = this.solidAt(event.offsetX, event.offsetY);
      this.draw();
      onPick(this.picked);
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.move(0, 0, 1.15 ** -Math.sign(event.deltaY));
    };
    canvas.onkeydown = (event) => {
      /** @type {(less: string, more: string) => number} */
      const pressed = (less, more) => Number(event.key === more) - Number(event.key === less);
      const [yaw, pitch] = [pressed("ArrowLeft", "ArrowRight"), pressed("ArrowUp", "ArrowDown")];
      this.move(yaw / 10, pitch / 10, 1.15 ** pressed("-", "+"));
    };
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  /** @param {Scene} scene */
  show(scene) {
    this.scene = scene;
    this.picked = undefined;
    this.draw();
  }

  /**
   * @param {number} yaw
   * @param {number} pitch
   * @param {number} zoom
   */
  move(yaw, pitch, zoom) {
    this.yaw += yaw;
    this.pitch = Math.min(Math.max(this.pitch + pitch, 0), Math.PI / 2);
    this.zoom = Math.min(Math.max(this.zoom * zoom, 0.25), 16);
    this.draw();
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  solidAt(x, y) {
    const hit = this.drawn.findLast(({ outline }) =>
      this.context.isPointInPath(outline, x * devicePixelRatio, y * devicePixelRatio),
    );
    return hit?.solid;
  }

  /**
   * A direction as seen: rightward, upward and away.
   * @param {Point} direction
   * @returns {Point}
   */
  turn([x, y, z]) {
    const away = x * Math.sin(this.yaw) + y * Math.cos(this.yaw);
    const [sine, cosine] = [Math.sin(this.pitch), Math.cos(this.pitch)];
    return [x * Math.cos(this.yaw) - y * Math.sin(this.yaw), away * sine + z * cosine, away * cosine - z * sine];
  }

  /**
   * @param {Point} point
   * @returns {[number, number]}
   */
  project([x, y, z]) {
    const [width, depth, height] = this.scene.size;
    const [right, up] = this.turn([x + 0.5 - width / 2, y + 0.5 - depth / 2, z - height / 2]);
    const scale = this.fit * this.zoom;
    return [this.canvas.clientWidth / 2 + scale * right, this.canvas.clientHeight / 2 - scale * up];
  }

  /** @param {Point[]} corners */
  polygon(corners) {
    const path = new Path2D();
    for (const corner of corners) path.lineTo(...this.project(corner));
    path.closePath();
    return path;
  }

  draw() {
    const { canvas, context, scene } = this;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    context.scale(devicePixelRatio, devicePixelRatio);
    const across = Math.hypot(scene.size[0], scene.size[1]) + 2;
    const tall = scene.size[2] * Math.cos(this.pitch) + across * Math.sin(this.pitch) + 1;
    this.fit = Math.min(canvas.clientWidth / across, canvas.clientHeight / tall);
    this.drawPlane();
    // Seen from above, whatever is higher in one column is in front; a pole starts just over its lower cube.
    /** @type {(solid: Solid) => number} */
    const distance = ({ ends: [start, end] }) => {
      const foot = Math.min(start[2], end[2]) + (start === end ? 0 : 1e-3);
      return this.turn([start[0], start[1], 0])[2] - 1e-3 * foot;
    };
    const solids = scene.solids.toSorted((a, b) => distance(b) - distance(a));
    this.drawn = solids.map((solid) => ({ solid, outline: this.drawSolid(solid) }));
  }

  drawPlane() {
    const { context, scene } = this;
    context.font = "13px system-ui, sans-serif";
    context.textAlign = "center";
    context.strokeStyle = "#c3cad6";
    context.fillStyle = "#e9edf4";
    for (const { x, width, depth } of scene.plots) {
      for (let cell = 0; cell < width * depth; cell++) {
        const [left, front] = [x + (cell % width) - 0.5, Math.floor(cell / width) - 0.5];
        const square = this.polygon([
          [left, front, 0],
          [left + 1, front, 0],
          [left + 1, front + 1, 0],
          [left, front + 1, 0],
        ]);
        context.fill(square);
        context.stroke(square);
      }
    }
    context.fillStyle = "#1c2330";
    for (const { label, x, width } of scene.plots) {
      context.fillText(label, ...this.project([x + (width - 1) / 2, -1.2, -0.4]));
    }
    /** @type {Point} */
    const top = [-0.5, scene.size[1] - 0.5, scene.size[2]];
    context.stroke(this.polygon([[top[0], top[1], 0], top]));
    context.fillText("time ↑", ...this.project(top));
  }

  /**
   * Draws a box around the solid's ends, and returns its outline.
   * @param {Solid} solid
   */
  drawSolid(solid) {
    const [start, end] = solid.ends;
    const isCube = start === end;
    const half = isCube ? HALF_CUBE : POLE_WIDTH / 2;
    // Poles of both kinds may stand on one element.
    const shift = isCube ? 0 : solid.kind === "flow" ? -half : half;
    const [bottom, top] = [Math.min(start[2], end[2]), Math.max(start[2], end[2])];
    const low = [start[0] + shift - half, start[1] - half, isCube ? bottom - half : Math.min(bottom + HALF_CUBE, top)];
    const high = [start[0] + shift + half, start[1] + half, isCube ? top + half : top];
    const outline = new Path2D();
    [0.92, 0.76, 1.1].forEach((light, axis) => {
      const normal = /** @type {Point} */ ([0, 1, 2].map((other) => Number(other === axis)));
      const near = this.turn(normal)[2] < 0 ? high : low;
      const corners = [
        [low, low],
        [high, low],
        [high, high],
        [low, high],
      ].map(([first, second]) => {
        const sides = [near, first, second];
        return /** @type {Point} */ ([0, 1, 2].map((other) => sides[(other + 3 - axis) % 3][other]));
      });
      const face = this.polygon(corners);
      this.context.fillStyle = `rgb(${COLOURS[solid.kind].map((part) => part * light)})`;
      this.context.fill(face);
      outline.addPath(face);
    });
    if (solid === this.picked) {
      this.context.strokeStyle = "#000";
      this.context.lineWidth = 2;
      this.context.stroke(outline);
    }
    return outline;
  }
}
