/** The data in the page, as `src/model.rs` describes it. */
interface Model {
  files: { name: string; lines: string[] }[];
  units: { name: string; loops: Loop[] }[];
}

interface Loop {
  heading: string;
  file: number;
  lines: [number, number];
  parallel: boolean;
  verdict: string;
  picture: Picture;
  remedies: Remedy[];
  inner: Loop[];
}

interface Remedy {
  name: string;
  pattern: string;
  gain: string;
  command: string;
  code: string[];
  picture: Picture;
}

interface Picture {
  variables: { name: string; rank: number }[];
  levels: string[];
  accesses: Access[];
  moments: Moment[];
  poles: Pole[];
  notes: string[];
}

/** For each loop around a statement: its level, the iteration's number and the value of its index. */
type Moment = [number, number, number][];

interface Access {
  variable: number;
  subscripts: number[];
  writes: boolean;
  moment: number;
  line: number;
}

interface Pole {
  kind: "flow" | "anti";
  from: number;
  to: number;
}

type Point = [number, number, number];
type Kind = "read" | "write" | "read and write" | "flow" | "anti";

/** A cube, whose ends are one point, or a pole. */
interface Solid {
  kind: Kind;
  ends: [Point, Point];
  accesses: Access[];
}

interface Scene {
  solids: Solid[];
  /** The rectangle of the plane on which each variable lies. */
  plots: { label: string; x: number; width: number; depth: number }[];
  size: Point;
}

/** What the user has chosen to see of a picture. */
interface Choices {
  hidden: Set<number>;
  /** For each variable, the dimensions that run along x and y. */
  axes: [number, number][];
}
