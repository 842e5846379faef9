// The frames of a flame graph, made only as they become wide enough to draw.

import type { Scene } from "./model";

export interface Branch {
  /** -1 for the root. */
  func: number;
  total: number;
  self: number;
  /** In a diff. */
  totalBefore: number;
  selfBefore: number;
  inlined: boolean;
  /** Heaviest first. */
  children(): Branch[];
}

function heaviestFirst(branches: Branch[]): Branch[] {
  return branches
    .filter((branch) => branch.total > 0)
    .sort((left, right) => right.total - left.total || left.func - right.func);
}

export function topDown(scene: Scene, place = 0): Branch {
  const { tree, weights, before } = scene;
  return {
    func: place === 0 ? -1 : tree.func[place],
    total: weights.total[place],
    self: weights.self[place],
    totalBefore: before?.total[place] ?? 0,
    selfBefore: before?.self[place] ?? 0,
    inlined: tree.inlined[place],
    children(): Branch[] {
      const callees: Branch[] = [];
      for (let callee = tree.firstCallee[place]; callee !== 0; callee = tree.sibling[callee]) {
        if (weights.total[callee] > 0) callees.push(topDown(scene, callee));
      }
      return heaviestFirst(callees);
    },
  };
}

/** From the leaves out to their callers. `pairs` holds a leaf and then the place that has been reached above it. */
function bottomUp(scene: Scene, func: number, pairs: number[], depth: number): Branch {
  const { tree, weights, before } = scene;
  let [total, totalBefore, inlined] = [0, 0, depth > 0];
  for (let i = 0; i < pairs.length; i += 2) {
    total += weights.self[pairs[i]];
    totalBefore += before?.self[pairs[i]] ?? 0;
    inlined &&= tree.inlined[pairs[i + 1]];
  }
  return {
    func,
    total,
    totalBefore,
    // All of it is the leaf's own, whichever way it was reached.
    self: total,
    selfBefore: totalBefore,
    inlined,
    children(): Branch[] {
      const groups = new Map<number, number[]>();
      for (let i = 0; i < pairs.length; i += 2) {
        const next = depth === 0 ? pairs[i] : tree.caller[pairs[i + 1]];
        if (next !== 0 && !groups.get(tree.func[next])?.push(pairs[i], next))
          groups.set(tree.func[next], [pairs[i], next]);
      }
      return heaviestFirst(Array.from(groups, ([caller, group]) => bottomUp(scene, caller, group, depth + 1)));
    },
  };
}

export function inverted(scene: Scene): Branch {
  const pairs: number[] = [];
  for (let place = 1; place < scene.tree.size; place++) {
    if (scene.weights.self[place] > 0 || scene.before?.self[place]) pairs.push(place, place);
  }
  return bottomUp(scene, -1, pairs, 0);
}
