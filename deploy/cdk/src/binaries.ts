import { closeSync, openSync, readSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Architecture } from "./parameters";

export const PACKAGE_ROOT = resolve(__dirname, "..", "..");

export const FUNCTIONS = ["dns", "network", "rds", "sites", "sweep"] as const;
export type FunctionName = (typeof FUNCTIONS)[number];

/** The `e_machine` field of an ELF header. */
const MACHINES: Record<Architecture, number> = { x86_64: 62, arm64: 183 };
export const ARCHITECTURES = Object.keys(MACHINES) as Architecture[];

export function binaryPath(directory: string, name: FunctionName): string {
  return join(directory, `driftless-${name}`);
}

export function isFile(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isFile() ?? false;
}

/** The directory of the functions' binaries, each of which is known to fit the architecture. */
export function findBinaries(given: string | undefined, architecture: Architecture): string {
  const bundled = join(PACKAGE_ROOT, "binaries", architecture);
  const directory = resolve(given ?? (process.env.DRIFTLESS_BINARIES || bundled));
  for (const name of FUNCTIONS) {
    const path = binaryPath(directory, name);
    if (!isFile(path)) {
      throw new Error(
        `There is no ${path}. Install a release of this package that has the ${architecture} ` +
          "binaries, or run `make dist` in the Driftless repository and name its " +
          `dist/${architecture} in the \`binaries\` prop or in DRIFTLESS_BINARIES.`,
      );
    }
    // Lambda accepts a binary of the wrong architecture, only to fail on every invocation.
    const found = architectureOf(path);
    if (found !== architecture) {
      throw new Error(
        `${path} is ${found ? `built for ${found}` : "not a Linux binary that Lambda can run"}, ` +
          `but \`architecture\` is ${architecture}. Use the binaries from dist/${architecture}.`,
      );
    }
  }
  return directory;
}

function architectureOf(path: string): Architecture | undefined {
  const header = Buffer.alloc(20);
  const file = openSync(path, "r");
  try {
    readSync(file, header);
  } finally {
    closeSync(file);
  }
  // The magic number, then 64-bit and little-endian.
  if (header.toString("latin1", 0, 6) !== "\x7fELF\x02\x01") return undefined;
  return ARCHITECTURES.find((architecture) => MACHINES[architecture] === header.readUInt16LE(18));
}
