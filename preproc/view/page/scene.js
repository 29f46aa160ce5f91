// Lays a picture out in space: array elements on the plane, and time upward.

/** Farther than this from its neighbour, an element is drawn at this distance. */
const WIDEST_GAP = 3;

/**
 * Where each subscript lies along one axis of its variable's plot.
 * @param {number[]} subscripts
 * @returns {Map<number, number>}
 */
function placesAlong(subscripts) {
  const places = new Map();
  let place = 0;
  const sorted = [...new Set(subscripts)].sort((a, b) => a - b);
  sorted.forEach((subscript, index) => {
    place += index === 0 ? 0 : Math.min(subscript - sorted[index - 1], WIDEST_GAP);
    places.set(subscript, place);
  });
  return places;
}

/**
 * The height of each moment. All iterations of a hidden loop share their heights.
 * @param {Moment[]} moments
 * @param {Set<number>} hidden
 * @returns {number[]}
 */
function heightsOf(moments, hidden) {
  const heights = new Map();
  return moments.map((moment) => {
    const shown = moment.filter(([level]) => !hidden.has(level));
    const key = shown.map(([level, iteration]) => `${level}:${iteration}`).join();
    if (!heights.has(key)) heights.set(key, heights.size);
    return heights.get(key);
  });
}

/**
 * @param {Picture} picture
 * @param {Choices} choices
 * @returns {Scene}
 */
// biome-ignore lint/correctness/noUnusedVariables: the page joins the scripts, and main.js uses this
function layOut(picture, choices) {
  const heights = heightsOf(picture.moments, choices.hidden);
  /** @type {Scene["plots"]} */
  const plots = [];
  /** @type {Map<Access, [number, number]>} */
  const spots = new Map();
  let x = 0;
  picture.variables.forEach(({ name, rank }, variable) => {
    const accesses = picture.accesses.filter((access) => access.variable === variable);
    /** @type {(access: Access, axis: number) => number} */
    const along = (access, axis) => access.subscripts[choices.axes[variable][axis]] ?? 0;
    const places = [0, 1].map((axis) => placesAlong(accesses.map((access) => along(access, axis))));
    for (const access of accesses) {
      const [across, deep] = [0, 1].map((axis) => places[axis].get(along(access, axis)) ?? 0);
      spots.set(access, [x + across, deep]);
    }
    const [width, depth] = places.map((axis) => Math.max(...axis.values()) + 1);
    const ranges = Array.from({ length: rank }, (_, dimension) => {
      const values = accesses.map((access) => access.subscripts[dimension]);
      const [first, last] = [Math.min(...values), Math.max(...values)];
      return first === last ? first : `${first}:${last}`;
    });
    plots.push({ label: rank === 0 ? name : `${name}(${ranges})`, x, width, depth });
    x += width + 1;
  });

  const depth = Math.max(1, ...plots.map((plot) => plot.depth));
  const ticks = Math.max(1, ...heights);
  // A long history is squeezed, so that the picture stays about as tall as it is wide.
  const tick = Math.min(1, (1.5 * Math.max(x, depth, 8)) / ticks);
  /** @type {(access: Access) => Point} */
  const pointOf = (access) => [...(spots.get(access) ?? [0, 0]), 0.5 + tick * heights[access.moment]];

  /** @type {Map<string, Solid>} */
  const solids = new Map();
  for (const access of picture.accesses) {
    const point = pointOf(access);
    const kind = access.writes ? "write" : "read";
    const cube = solids.get(`${point}`) ?? { kind, ends: [point, point], accesses: [] };
    if (cube.kind !== kind) cube.kind = "read and write";
    cube.accesses.push(access);
    solids.set(`${point}`, cube);
  }
  for (const { kind, from, to } of picture.poles) {
    const accesses = [picture.accesses[from], picture.accesses[to]];
    const [start, end] = accesses.map(pointOf);
    if (start[2] !== end[2]) solids.set(`${kind} ${start} ${end}`, { kind, ends: [start, end], accesses });
  }
  return { solids: [...solids.values()], plots, size: [x - 1, depth, 1 + tick * ticks] };
}
